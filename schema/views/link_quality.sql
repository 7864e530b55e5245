-- revision: 1
-- The limits are stored with 32 bits. They go through text so that 5e-6 reads as that, and not as 4.99999987e-6.
CREATE OR REPLACE VIEW {db}.link_quality
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the port was read, which is the end of the interval, UTC',
    seconds Float64 COMMENT 'The length of the interval, in seconds, or 0 for a reading that ends none, as after a clear',
    guid LowCardinality(String) COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name LowCardinality(String) COMMENT 'The node''s name, or empty if no snapshot has it',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    lanes Nullable(UInt8) COMMENT 'The link''s width in lanes',
    speed Nullable(String) COMMENT 'Its speed, such as NDR',
    fec_mode Nullable(UInt8) COMMENT 'Its error correction, as NVIDIA numbers it. 0 is none, and 11 to 15 also resend',
    bits Nullable(UInt64) COMMENT 'Bits that the port received: its own count, or else the time at its signalling rate',
    raw_errors Nullable(UInt64) COMMENT 'Wrong bits before correction. Here and below, NULL is unknown',
    effective_errors Nullable(UInt64) COMMENT 'Errors that correction left',
    symbol_errors Nullable(UInt64) COMMENT 'Errors that resending left too, which damage packets',
    raw_ber Nullable(Float64) COMMENT 'Raw errors a bit',
    effective_ber Nullable(Float64) COMMENT 'Effective errors a bit',
    symbol_ber Nullable(Float64) COMMENT 'Symbol errors a bit',
    approximate Bool COMMENT 'Whether the raw figures count corrected symbols, each as one wrong bit',
    stuck Bool COMMENT 'Whether the raw figures are unknown because the counter of corrected symbols is full',
    raw_limit Nullable(Float64) COMMENT 'NVIDIA''s warning limit for raw_ber, in errors a bit, or NULL if it has none. Twice that is an error',
    effective_limit Nullable(Float64) COMMENT 'The same for effective_ber',
    symbol_limit Nullable(Float64) COMMENT 'The same for symbol_ber',
    usual_raw_ber Nullable(Float64) COMMENT 'The link''s own past: the geometric mean of raw_ber over about a week, in errors a bit',
    raw_ber_since_clear Nullable(Float64) COMMENT 'The device''s own average, in errors a bit, from a source that gives no count. No finding uses it',
    fec_histogram Array(UInt64) COMMENT 'The interval''s codewords with no symbol corrected, with one, and so on, or empty',
    down_reason LowCardinality(String) COMMENT 'Why the link last went down, or empty',
    serial String COMMENT 'The serial number of the cable or module in the port, or empty',
    medium LowCardinality(String) COMMENT 'passive copper, active cable, optical module, unplugged, or empty if unknown',
    temperature_c Nullable(Float32) COMMENT 'The module''s temperature, in degrees Celsius',
    rx_power_mw Array(Float64) COMMENT 'The light that each lane receives, in milliwatts, or empty',
    tx_power_mw Array(Float64) COMMENT 'The light that each lane sends, in milliwatts, or empty',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too',
    peer_display_name String COMMENT 'The same for the node at the other end, or empty'
)
AS (
WITH
    {{include "display_name" | indent 4}},
    rate -> toFloat64(toString(rate)) AS widened
SELECT
    fabric, time, duration_ms / 1000 AS seconds, guid, port, name, peer_guid, peer_port, peer_name,
    nullIf(r.lanes, 0) AS lanes, nullIf(toString(r.speed), '') AS speed, fec_mode, nullIf(r.bits, 0) AS bits, raw_errors, effective_errors, symbol_errors,
    raw_errors / bits AS raw_ber, effective_errors / bits AS effective_ber, symbol_errors / bits AS symbol_ber, approximate, stuck,
    nullIf(widened(r.raw_limit), 0) AS raw_limit, nullIf(widened(r.effective_limit), 0) AS effective_limit, nullIf(widened(r.symbol_limit), 0) AS symbol_limit,
    toFloat64(r.usual_raw_ber) AS usual_raw_ber, widened(mean_raw_ber) AS raw_ber_since_clear, fec_histogram, down_reason, serial, medium, temperature_c,
    arrayMap(uw -> uw / 1000, rx_power_uw) AS rx_power_mw, arrayMap(uw -> uw / 1000, tx_power_uw) AS tx_power_mw,
    display_name_of(fabric, guid, name) AS display_name, display_name_of(fabric, peer_guid, peer_name) AS peer_display_name
FROM {db}.physical_readings AS r FINAL
)
COMMENT 'The errors in what a port received between two readings of its physical layer, and the state of its module'
