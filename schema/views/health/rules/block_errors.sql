-- revision: 3
-- A port received bad blocks at too high a rate in the last hour, counting a block as one bit. Only the poller reads these counters.
-- They are what error correction left, so NVIDIA's limits for the effective rate apply. A count that a site has set decides alone.
-- counters: SyncHeaderErrorCounter UnknownBlockCounter PortFECUncorrectableBlockCounter

-- thresholds:
('SyncHeaderErrorCounter', 10., 'Bad block headers an hour, below which there is no rate. Once it is set, it decides alone'),
('UnknownBlockCounter', 10., 'Unknown blocks an hour, below which there is no rate. Once it is set, it decides alone'),
('PortFECUncorrectableBlockCounter', 10., 'Blocks an hour that error correction could not mend, below which there is no rate. Once it is set, it decides alone'),
('block_error_rate', 5e-14, 'Bad blocks a bit, up to HDR. NVIDIA''s limit for the effective error rate'),
('block_error_rate_ndr', 5e-12, 'The same from NDR on, where a link resends such blocks. NVIDIA''s limit too')

-- terms:
(SELECT groupArray(name) FROM (SELECT name FROM {db}.threshold_log GROUP BY name HAVING argMax(value IS NOT NULL, time))) AS set_thresholds,
-- An NDR link that is known not to resend has the lower limit.
3600 * coalesce(link_bps, 0) * if(link_speed IN ('NDR', 'XDR') AND NOT (effective_warning > 0 AND effective_warning < 1e-13),
    threshold['block_error_rate_ndr'], threshold['block_error_rate']) AS most_blocks

-- condition:
in_use AND errors_in_hour['{counter}'] >= threshold['{counter}'] AND (errors_in_hour['{counter}'] > most_blocks OR has(assumeNotNull(set_thresholds), '{counter}'))

-- severity:
'warning'

-- key:
concat(this_end, '/{counter}')

-- since:
errors_since['{counter}']

-- evidence:
concat('{counter} rose by ', toString(errors_in_hour['{counter}']), ' in an hour',
    if(errors_in_hour['{counter}'] > most_blocks AND most_blocks > 0, concat(', where the limit on its rate allows ', toString(floor(most_blocks))), ''))

-- next step:
mend_cable
