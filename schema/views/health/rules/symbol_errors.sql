-- revision: 1
-- The bit error rate is too high, counting a symbol error as one bit.

-- thresholds:
('bit_error_rate_12m', 1e-14, 'Symbol errors a bit, over 12 minutes. The limit in NVIDIA''s UFM'),
('bit_error_rate_125m', 1e-15, 'Symbol errors a bit, over 125 minutes. The limit in NVIDIA''s UFM'),
('bit_error_rate_critical', 1e-12, 'Symbol errors a bit, over 12 minutes, that are critical: 100 times the limit'),
('SymbolErrorCounter', 3., 'The fewest errors that make a rate. On a slow link, one would pass the limits')

-- terms:
symbols_12m / (720 * link_bps) AS ber_12m,
symbols_125m / (7500 * link_bps) AS ber_125m,
symbols_12m >= threshold['SymbolErrorCounter'] AND coalesce(ber_12m > threshold['bit_error_rate_12m'], true) AS bad_lately,
symbols_125m >= threshold['SymbolErrorCounter'] AND ber_125m > threshold['bit_error_rate_125m'] AS bad_for_long,
if(bad_lately, ber_12m, ber_125m) AS ber

-- condition:
in_use AND (bad_lately OR bad_for_long)

-- severity:
if(ber_12m > threshold['bit_error_rate_critical'], 'critical', 'warning')

-- key:
this_end

-- since:
symbols_since

-- evidence:
concat(
    toString(if(bad_lately, symbols_12m, symbols_125m)), ' symbol errors received in ', if(bad_lately, '12', '125'), ' minutes',
    coalesce(concat(': a bit error rate of ', toString(round(ber / exp10(floor(log10(ber))), 1)), 'e', toString(floor(log10(ber)))), ''))

-- next step:
mend_cable
