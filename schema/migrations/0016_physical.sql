-- oldest-binary: 1
-- In all three tables a row that is inserted again replaces itself, so they need no tokens.
--
-- A worker that has lost its baselines may write a reading again with no interval. The row that has one wins.
CREATE TABLE IF NOT EXISTS {db}.physical_readings
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the port was read, UTC' CODEC(Delta, ZSTD),
    period_s UInt32 COMMENT 'Seconds since the port''s reading before, or 0',
    guid LowCardinality(String) COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name LowCardinality(String) COMMENT 'The node''s name, or empty if no snapshot has it',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    serial String COMMENT 'The serial number of the cable or module, or empty' CODEC(ZSTD),
    medium LowCardinality(String) COMMENT 'passive copper, active cable, optical module, unplugged, or empty',
    temperature_c Nullable(Float32) COMMENT 'The module''s temperature, in degrees Celsius' CODEC(ZSTD),
    temperature_high_c Nullable(Float32) COMMENT 'Its own alarm limit, in degrees Celsius' CODEC(ZSTD),
    rx_power_uw Array(UInt16) COMMENT 'The light that each lane receives, in microwatts' CODEC(ZSTD),
    tx_power_uw Array(UInt16) COMMENT 'The light that each lane sends, in microwatts' CODEC(ZSTD),
    rx_power_low_mw Nullable(Float32) COMMENT 'The module''s own alarm limit for light received, in milliwatts' CODEC(ZSTD),
    tx_power_low_mw Nullable(Float32) COMMENT 'The same for light sent, in milliwatts' CODEC(ZSTD),
    duration_ms UInt32 COMMENT 'The length of the interval that ends here, in milliseconds, or 0 if there is none' CODEC(T64, ZSTD),
    lanes UInt8 COMMENT 'The link''s width in lanes, or 0',
    speed LowCardinality(String) COMMENT 'Its speed, or empty',
    fec_mode Nullable(UInt8) COMMENT 'Its error correction, as NVIDIA numbers it',
    bits UInt64 COMMENT 'Bits received in the interval, or 0 if unknown' CODEC(ZSTD),
    raw_errors Nullable(UInt64) COMMENT 'Wrong bits before correction' CODEC(T64, ZSTD),
    effective_errors Nullable(UInt64) COMMENT 'Errors that correction left' CODEC(T64, ZSTD),
    symbol_errors Nullable(UInt64) COMMENT 'Errors that resending left' CODEC(T64, ZSTD),
    approximate Bool COMMENT 'Whether raw_errors counts corrected symbols',
    stuck Bool COMMENT 'Whether raw_errors is unknown because their counter is full',
    fec_histogram Array(UInt64) COMMENT 'Codewords in the interval with no symbol corrected, with one, and so on' CODEC(ZSTD),
    mean_raw_ber Nullable(Float32) COMMENT 'The device''s own average since its counters were cleared, in errors a bit' CODEC(ZSTD),
    lasting_raw_ber Nullable(Float32) COMMENT 'The lower of the last two raw rates that were measured, in errors a bit' CODEC(ZSTD),
    usual_raw_ber Nullable(Float32) COMMENT 'The geometric mean of the link''s past raw rates, in errors a bit' CODEC(ZSTD),
    raw_limit Float32 COMMENT 'NVIDIA''s warning limit for the raw rate, in errors a bit, or 0' CODEC(ZSTD),
    effective_limit Float32 COMMENT 'The same for the effective rate' CODEC(ZSTD),
    symbol_limit Float32 COMMENT 'The same for the symbol rate' CODEC(ZSTD),
    down_reason LowCardinality(String) COMMENT 'Why the link last went down, or empty'
)
ENGINE = ReplacingMergeTree(duration_ms)
PARTITION BY toDate(time)
PRIMARY KEY (toStartOfHour(time), guid)
ORDER BY (toStartOfHour(time), guid, port, fabric, time)
SETTINGS ttl_only_drop_parts = 1
COMMENT 'A reading of a port''s physical layer, and what it counted since the one before. Query link_quality';

-- Each reading replaces the one before, so this grows only when cables move.
CREATE TABLE IF NOT EXISTS {db}.cable_stays
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When it was last seen there, UTC' CODEC(Delta, ZSTD),
    period_s UInt32 COMMENT 'Seconds since the port''s reading before, or 0',
    guid LowCardinality(String) COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name LowCardinality(String) COMMENT 'The node''s name, or empty if no snapshot has it',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    serial String COMMENT 'The serial number of the cable or module, or empty' CODEC(ZSTD),
    medium LowCardinality(String) COMMENT 'passive copper, active cable, optical module, unplugged, or empty',
    temperature_c Nullable(Float32) COMMENT 'The module''s temperature, in degrees Celsius' CODEC(ZSTD),
    temperature_high_c Nullable(Float32) COMMENT 'Its own alarm limit, in degrees Celsius' CODEC(ZSTD),
    rx_power_uw Array(UInt16) COMMENT 'The light that each lane receives, in microwatts' CODEC(ZSTD),
    tx_power_uw Array(UInt16) COMMENT 'The light that each lane sends, in microwatts' CODEC(ZSTD),
    rx_power_low_mw Nullable(Float32) COMMENT 'The module''s own alarm limit for light received, in milliwatts' CODEC(ZSTD),
    tx_power_low_mw Nullable(Float32) COMMENT 'The same for light sent, in milliwatts' CODEC(ZSTD),
    since DateTime64(3, 'UTC') COMMENT 'When it was first seen there, UTC',
    vendor LowCardinality(String) COMMENT 'Its vendor',
    part LowCardinality(String) COMMENT 'Its part number',
    revision LowCardinality(String) COMMENT 'The part''s revision',
    firmware LowCardinality(String) COMMENT 'Its firmware''s version',
    length_m Nullable(Float32) COMMENT 'Its length in metres',
    voltage_v Nullable(Float32) COMMENT 'Its supply in volts'
)
ENGINE = ReplacingMergeTree(time)
ORDER BY (fabric, guid, port, since)
COMMENT 'A stretch of time in which a port had one cable, or none. Query cables';

CREATE TABLE IF NOT EXISTS {db}.sensor_readings
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the switch was read, UTC' CODEC(Delta, ZSTD),
    guid LowCardinality(String) COMMENT 'Its GUID',
    name LowCardinality(String) COMMENT 'Its name, or empty if no snapshot has it',
    temperature_c Nullable(Float32) COMMENT 'Its chip''s temperature, in degrees Celsius' CODEC(ZSTD),
    temperature_high_c Nullable(Float32) COMMENT 'The chip''s own warning limit, in degrees Celsius' CODEC(ZSTD),
    fans Array(UInt32) COMMENT 'The number of each tachometer' CODEC(ZSTD),
    fan_rpm Array(UInt32) COMMENT 'Its revolutions a minute' CODEC(T64, ZSTD),
    slow_fans Array(UInt32) COMMENT 'The numbers of those that the switch calls too slow',
    fast_fans Array(UInt32) COMMENT 'The numbers of those that it calls too fast',
    firmware LowCardinality(String) COMMENT 'Its firmware''s version, or empty',
    serial LowCardinality(String) COMMENT 'Its serial number, or empty',
    part LowCardinality(String) COMMENT 'Its part number, or empty',
    product LowCardinality(String) COMMENT 'Its product name, or empty',
    uptime_s Nullable(UInt32) COMMENT 'Seconds since it started' CODEC(Delta, ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(time)
PRIMARY KEY (toStartOfHour(time), guid)
ORDER BY (toStartOfHour(time), guid, fabric, time)
SETTINGS ttl_only_drop_parts = 1
COMMENT 'A reading of a switch''s sensors. Query node_sensors';
