-- revision: 1
-- A worker that loses its baselines begins a new stretch, so a port's stretches that follow each other with one serial number are joined.
-- Presence is judged against the fabric's newest reading, so that the list outlasts a poller that has stopped.
CREATE OR REPLACE VIEW {db}.cables
(
    fabric LowCardinality(String) COMMENT 'The fabric''s name',
    serial String COMMENT 'The serial number. Both ends of a one-piece cable have the same, and optical modules have one each',
    present Bool COMMENT 'Whether it is still in this port, as of the fabric''s newest readings',
    first_seen DateTime64(3, 'UTC') COMMENT 'When it was first seen in this port, UTC',
    last_seen DateTime64(3, 'UTC') COMMENT 'When it was last seen there, UTC. The columns below are as they were then',
    guid LowCardinality(String) COMMENT 'The node''s GUID',
    port UInt8 COMMENT 'The port''s number',
    name LowCardinality(String) COMMENT 'The node''s name, or empty if no snapshot has it',
    peer_guid LowCardinality(String) COMMENT 'The GUID at the cable''s other end, or empty',
    peer_port UInt8 COMMENT 'The port at the cable''s other end, or 0',
    peer_name LowCardinality(String) COMMENT 'The name at the cable''s other end',
    medium LowCardinality(String) COMMENT 'passive copper, active cable, optical module, or empty if unknown',
    vendor LowCardinality(String) COMMENT 'Its vendor',
    part LowCardinality(String) COMMENT 'Its part number',
    revision LowCardinality(String) COMMENT 'The part''s revision',
    firmware LowCardinality(String) COMMENT 'Its firmware''s version, or empty',
    length_m Nullable(Float32) COMMENT 'Its length in metres. Here and below, NULL is unknown',
    temperature_c Nullable(Float32) COMMENT 'Its temperature, in degrees Celsius',
    temperature_high_c Nullable(Float32) COMMENT 'Its own alarm limit, in degrees Celsius',
    voltage_v Nullable(Float32) COMMENT 'Its supply, in volts',
    rx_power_mw Array(Float64) COMMENT 'The light that each lane receives, in milliwatts, or empty',
    tx_power_mw Array(Float64) COMMENT 'The light that each lane sends, in milliwatts, or empty',
    rx_power_low_mw Nullable(Float32) COMMENT 'Its own alarm limit for light received, in milliwatts',
    tx_power_low_mw Nullable(Float32) COMMENT 'The same for light sent, in milliwatts',
    display_name String COMMENT 'The node''s present name, with its GUID if another node of the fabric has that name too',
    peer_display_name String COMMENT 'The same for the node at the other end, or empty'
)
AS (
WITH
    {{include "display_name" | indent 4}}
SELECT
    fabric, serial, toBool(is_last AND newest - time < 600 + 3 * greatest(period_s, 300)) AS present, first_seen, time AS last_seen,
    guid, port, name, peer_guid, peer_port, peer_name, medium, vendor, part, revision, firmware, length_m, temperature_c, temperature_high_c, voltage_v,
    arrayMap(uw -> uw / 1000, rx_power_uw) AS rx_power_mw, arrayMap(uw -> uw / 1000, tx_power_uw) AS tx_power_mw, rx_power_low_mw, tx_power_low_mw,
    display_name_of(fabric, guid, name) AS display_name, display_name_of(fabric, peer_guid, peer_name) AS peer_display_name
FROM
(
    SELECT
        *, maxIf(since, begins) OVER (PARTITION BY fabric, guid, port ORDER BY since, time ROWS UNBOUNDED PRECEDING) AS first_seen,
        max(time) OVER (PARTITION BY fabric) AS newest
    FROM
    (
        SELECT
            *, if(medium = 'unplugged', 'none', concat('#', serial)) AS content,
            lagInFrame(content) OVER stays != content AS begins, leadInFrame(content) OVER stays AS next_content, next_content = '' AS is_last
        FROM {db}.cable_stays FINAL
        WINDOW stays AS (PARTITION BY fabric, guid, port ORDER BY since, time ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)
    )
)
WHERE next_content != content AND content != 'none'
)
COMMENT 'A cable or module''s stay in one port. Filter by present for what is plugged in now, or by serial for one cable''s history'
