-- revision: 1
CREATE OR REPLACE VIEW {db}.node_sensors
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    time DateTime64(3, 'UTC') COMMENT 'When the switch was read, UTC',
    guid LowCardinality(String) COMMENT 'Its GUID',
    name LowCardinality(String) COMMENT 'Its name, or empty if no snapshot has it',
    temperature_c Nullable(Float32) COMMENT 'Its chip''s temperature, in degrees Celsius. Here and below, NULL or empty is unknown',
    temperature_high_c Nullable(Float32) COMMENT 'The chip''s own warning limit, in degrees Celsius',
    fans Array(UInt32) COMMENT 'The number of each tachometer',
    fan_rpm Array(UInt32) COMMENT 'The revolutions a minute of each, in the same order',
    slow_fans Array(UInt32) COMMENT 'The numbers of those that the switch calls too slow',
    fast_fans Array(UInt32) COMMENT 'The numbers of those that it calls too fast',
    firmware LowCardinality(String) COMMENT 'Its firmware''s version',
    serial LowCardinality(String) COMMENT 'Its serial number',
    part LowCardinality(String) COMMENT 'Its part number',
    product LowCardinality(String) COMMENT 'Its product name',
    uptime_seconds Nullable(UInt32) COMMENT 'The time since it started, in seconds',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too'
)
AS (
WITH
    {{include "display_name" | indent 4}}
SELECT
    fabric, time, guid, name, temperature_c, temperature_high_c, fans, fan_rpm, slow_fans, fast_fans, firmware, serial, part, product,
    uptime_s AS uptime_seconds, display_name_of(fabric, guid, name) AS display_name
FROM {db}.sensor_readings FINAL
)
COMMENT 'A reading of a switch''s temperature, fans and firmware'
