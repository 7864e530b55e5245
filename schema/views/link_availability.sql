-- revision: 2
-- Each link's whole past is worked out once, in arrays, and then cut into days. All times are Unix milliseconds.
-- The steps are nested queries because ClickHouse copies an alias's expression into each use, which makes planning slow.
CREATE OR REPLACE VIEW {db}.link_availability
(
    fabric String COMMENT 'The fabric''s name',
    day Date COMMENT 'The day, UTC',
    src_guid String COMMENT 'The node GUID at one end, as in links',
    src_port UInt8 COMMENT 'Its port''s number',
    src_name String COMMENT 'Its name in the last snapshot that had it',
    dst_guid String COMMENT 'The node GUID at the other end',
    dst_port UInt8 COMMENT 'Its port''s number',
    dst_name String COMMENT 'Its name in the last snapshot that had it',
    kind String COMMENT 'The link''s kind: switch, host or other',
    up_seconds Float64 COMMENT 'Seconds in which an end was seen to be Active, and the link was not down',
    down_seconds Float64 COMMENT 'Seconds in which an end was seen to be Down, Init or Armed, or sweeps lacked the link',
    unwatched_seconds Float64 COMMENT 'The other seconds of the day in which the link was in a snapshot, up to now',
    failures UInt64 COMMENT 'How often it went down, however briefly, and whether or not a host or a switch restarted',
    stuck Bool COMMENT 'Whether LinkDownedCounter was at its maximum at an end, so that brief failures may be missing',
    src_display_name String COMMENT 'The present name at one end, with its GUID if another node of the fabric has that name too',
    dst_display_name String COMMENT 'The same for the other end'
)
AS (
WITH
    {{include "display_name" | indent 4}},
    toUnixTimestamp64Milli(now64(3)) AS now_ms,
    86400000 AS day_ms,
    -- A stretch of port_states goes on through a silence of up to --max-gap, and this is its default.
    900000 AS max_gap_ms,
    -- How far the clocks of two sources may differ.
    15000 AS skew_ms,
    -- What a mark is about, and the states of a link.
    0 AS absent, 1 AS cabled, 2 AS down, 3 AS presumed_down, 4 AS missing, 5 AS up, 6 AS unwatched,
    -- A mark says that something begins or ends at a time. It is packed into one number, since tuples are slow to gather and sort.
    (at_ms, what, begins) -> toInt64(at_ms * 16 + what * 2 + begins) AS mark_of,
    (what, from_ms, until_ms) -> [mark_of(from_ms, what, 1), mark_of(until_ms, what, 0)] AS span,
    number -> concat('0x', leftPad(lower(hex(number)), 16, '0')) AS guid_text,

    -- Each snapshot holds until the next. Two loads at once can both insert an id, and the first one counts.
    terms AS
    (
        SELECT *, leadInFrame(from_ms, 1, now_ms) OVER onwards AS until_ms, leadInFrame(cabling) OVER onwards AS next_cabling
        FROM
        (
            WITH arrayFilter((i, since_ms) -> since_ms != 0, arrayEnumerate(`links.missing_since_ms`), `links.missing_since_ms`) AS missing_links
            SELECT
                id, toString(fabric) AS fabric, toUnixTimestamp64Milli(valid_from) AS from_ms, cityHash64(`ends.guid`, `ends.port`) AS cabling,
                arrayMap(i -> (`ends.guid`[2 * i], `ends.port`[2 * i], `links.missing_since_ms`[i]), missing_links) AS missing_ends
            FROM {db}.snapshots
            ORDER BY id, loaded_at
            LIMIT 1 BY id
        )
        WINDOW onwards AS (PARTITION BY fabric ORDER BY from_ms, id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)
    ),
    -- An era is (id, from, until): a run of snapshots with the same cables, by the id of its last. Only those snapshots are taken apart.
    -- The first era starts with the fabric's first sample if that is earlier, since workers map such samples by it.
    assumeNotNull((
        SELECT groupArray((id, era_from, until_ms))
        FROM
        (
            SELECT
                id, until_ms,
                lagInFrame(until_ms, 1, if(first_sample_ms > 0, least(first_ms, first_sample_ms), first_ms))
                    OVER (PARTITION BY fabric ORDER BY from_ms, id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS era_from
            FROM (SELECT id, fabric, from_ms, until_ms, cabling != next_cabling AS ends_era, min(from_ms) OVER (PARTITION BY fabric) AS first_ms FROM terms) AS t
            LEFT JOIN (SELECT toString(fabric) AS fabric, toUnixTimestamp64Milli(min(since)) AS first_sample_ms FROM {db}.port_states GROUP BY fabric) AS s USING (fabric)
            WHERE ends_era
        )
        SETTINGS join_use_nulls = 0
    )) AS eras,
    era_snapshots AS
    (
        SELECT *, eras[indexOf(eras.1, id)] AS era FROM {db}.snapshots WHERE has(eras.1, id) ORDER BY id, loaded_at LIMIT 1 BY id
    ),
    -- Where one era ends and the next begins, the two steps add up to 0, and sumMap leaves them out.
    lives AS
    (
        SELECT
            toString(fabric) AS fabric, guid_text(pair[1].1) AS src_guid, pair[1].2 AS src_port, guid_text(pair[2].1) AS dst_guid, pair[2].2 AS dst_port,
            argMax(link_kind, era.3) AS link_kind_at_last, sumMap([least(era.2, now_ms), least(era.3, now_ms)], [1, -1]) AS life
        FROM era_snapshots
        ARRAY JOIN arraySplit((e, i) -> i % 2, arrayZip(`ends.guid`, `ends.port`), arrayEnumerate(`ends.guid`)) AS pair, `links.kind` AS link_kind
        GROUP BY fabric, src_guid, src_port, dst_guid, dst_port
    ),
    last_names AS
    (
        SELECT toString(fabric) AS fabric, guid_text(node_guid) AS guid, argMax(node_name, era.3) AS last_name
        FROM era_snapshots
        ARRAY JOIN `nodes.guid` AS node_guid, `nodes.name` AS node_name
        GROUP BY fabric, node_guid
    ),

    -- A stretch is confirmed once a minute. It is presumed to last until its source's next one, or until now,
    -- unless that is over a minute and three periods later. port_status may wait longer, since it heeds silent_seconds
    -- and assumes a period where none is known.
    stretches AS
    (
        WITH toUnixTimestamp64Milli(since) AS since_ms, toUnixTimestamp64Milli(time) AS confirmed_ms
        SELECT
            fabric, guid, port, state, since_ms, confirmed_ms, leadInFrame(since_ms, 1, now_ms) OVER onwards AS next_ms,
            if(next_ms - confirmed_ms BETWEEN 0 AND 60000 + 3 * greatest(period_ms, leadInFrame(period_ms) OVER onwards), next_ms, confirmed_ms) AS presumed_ms
        FROM {db}.port_states FINAL
        -- A time ahead is a wrong clock's.
        WHERE time < now() + 300
        WINDOW onwards AS (PARTITION BY fabric, guid, port, polled ORDER BY since ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)
    ),
    -- A rise is (from, until, polled, increase, saturated, the GUID and the port at the other end).
    port_news AS
    (
        SELECT fabric, guid, port, groupArrayArray(some_marks) AS port_marks, groupArrayArray(some_rises) AS port_rises
        FROM
        (
            SELECT
                toString(fabric) AS fabric, toString(guid) AS guid, port,
                if(state = 4, span(up, since_ms, presumed_ms), arrayConcat(span(down, since_ms, confirmed_ms), span(presumed_down, confirmed_ms, presumed_ms))) AS some_marks,
                [] AS some_rises
            FROM stretches
            WHERE state > 0
            UNION ALL
            -- For a while, a sweep outweighs a port that was Active, since that stretch may only span the silence of a switch that restarts.
            SELECT
                fabric, guid_text(link.1), link.2,
                arrayConcat(span(missing, link.3, max(until_ms)), span(presumed_down, link.3, least(max(until_ms), link.3 + max_gap_ms))), []
            FROM terms
            ARRAY JOIN missing_ends AS link
            GROUP BY fabric, link
            UNION ALL
            SELECT
                toString(fabric), toString(guid), port, [],
                [(toUnixTimestamp64Milli(time) - duration_ms, toUnixTimestamp64Milli(time), polled, toInt64(increase), saturated, toString(peer_guid), peer_port)]
            FROM {db}.raw_errors
            WHERE counter = 'LinkDownedCounter' AND peer_guid != '' AND time <= now64(3)
        )
        GROUP BY fabric, guid, port
    ),
    -- A sighting is (from, until, time, witness, count). Witnesses 1 to 4 are the two sources' counters at the two ends.
    link_news AS
    (
        WITH arrayFilter(rise -> (rise.6, rise.7) = (far_guid, far_port), port_rises) AS rises
        SELECT
            fabric, src_guid, src_port, dst_guid, dst_port, any(link_kind_at_last) AS kind, anyIf(last_name, side = 1) AS src_name, anyIf(last_name, side = 2) AS dst_name,
            arraySort(arrayConcat(any(arrayMap((at, step) -> mark_of(at, cabled, step > 0), life.1, life.2)), groupArrayArray(port_marks))) AS marks,
            groupArrayArray(arrayMap(rise -> (rise.1, rise.2 + skew_ms, rise.2, toUInt8(2 * side - rise.3), rise.4), arrayFilter(rise -> rise.4 > 0, rises))) AS counted,
            groupUniqArrayArray(arrayMap(rise -> intDiv(rise.2, day_ms), arrayFilter(rise -> rise.5, rises))) AS stuck_days
        FROM
        (
            SELECT *, side, guid, port, far_guid, far_port
            FROM lives
            ARRAY JOIN [1, 2] AS side, [src_guid, dst_guid] AS guid, [src_port, dst_port] AS port, [dst_guid, src_guid] AS far_guid, [dst_port, src_port] AS far_port
        ) AS ends
        LEFT JOIN last_names USING (fabric, guid)
        LEFT JOIN port_news USING (fabric, guid, port)
        GROUP BY fabric, src_guid, src_port, dst_guid, dst_port
    ),

    -- The link's state after each mark. Down outweighs Active, but a down that is only presumed ends when any source sees the link come up.
    marked AS
    (
        WITH
            arrayMap(mark -> toUInt8(bitAnd(mark, 15)), marks) AS codes,
            what -> arrayCumSum(arrayMap(code -> (code = 2 * what + 1) - (code = 2 * what), codes)) AS open_spans
        SELECT
            * EXCEPT marks, arrayMap(mark -> bitShiftRight(mark, 4), marks) AS times,
            arrayMap(
                (cables, downs, presumed_downs, missings, ups, last_begun) -> multiIf(
                    cables = 0, absent, downs > 0 OR presumed_downs > 0 AND last_begun != 2 * up + 1, down, ups > 0, up, missings > 0, down, unwatched),
                open_spans(cabled), open_spans(down), open_spans(presumed_down), open_spans(missing), open_spans(up),
                arrayFill(code -> code = 2 * presumed_down + 1 OR code = 2 * up + 1, codes)) AS states,
            arrayMap(missings -> missings > 0, open_spans(missing)) AS missed
        FROM link_news
    ),
    -- A phase is (from, until, state, whether sweeps lacked the link at its start). It joins the steps in a row that have one state.
    phased AS
    (
        WITH arrayFilter(step -> step.1 < step.2, arrayZip(times, arrayShiftLeft(times, 1), states, missed)) AS steps
        SELECT
            * EXCEPT (times, states, missed),
            arrayFilter(phase -> phase.3 != absent, arrayMap(
                run -> (run[1].1, run[-1].2, run[1].3, run[1].4), arraySplit((step, before) -> step.3 != before, steps, arrayShiftRight(steps.3, 1)))) AS phases
        FROM marked
    ),
    -- Witness 0 is the state. It counts a down after an up, whatever was unwatched between them, and a first down that a sweep found.
    -- It may learn of a down well after the counters, so its sighting reaches back.
    sighted AS
    (
        WITH arrayFilter(phase -> phase.3 != unwatched, phases) AS known
        SELECT
            * EXCEPT counted,
            arraySort(arrayConcat(counted, arrayMap(
                phase -> (phase.1 - max_gap_ms, phase.2, phase.1, toUInt8(0), toInt64(1)),
                arrayFilter((phase, before) -> phase.3 = down AND (before = up OR before = absent AND phase.4), known, arrayShiftRight(known.3, 1))))) AS sightings
        FROM phased
    ),
    -- Sightings that overlap are one incident. The next one starts where as many have ended as have begun.
    grouped AS
    (
        SELECT
            * EXCEPT sightings,
            arrayMap(
                incident -> arraySort(sighting -> sighting.3, incident),
                arraySplit((sighting, ended) -> ended < sighting.1, sightings, arrayShiftRight(arraySort(sightings.2), 1))) AS incidents
        FROM sighted
    ),
    -- An incident has as many failures as the witness that saw most. Each is dated by the first witness to count that far.
    -- A piece is (from, until, state, failures, stuck).
    pieces AS
    (
        WITH (incident, witness) -> arrayCumSum(arrayMap(sighting -> if(sighting.4 = witness, sighting.5, 0), incident)) AS tally
        SELECT
            * EXCEPT (phases, incidents, stuck_days),
            arrayJoin(arrayConcat(
                arrayMap(phase -> (phase.1, phase.2, phase.3, 0, false), phases),
                arrayFlatten(arrayMap(incident -> arrayMap(
                    (sighting, added) -> (sighting.3, sighting.3 + 1, absent, added, false),
                    incident,
                    arrayPopFront(arrayDifference(arrayPushFront(arrayMap(
                        (a, b, c, d, e) -> greatest(a, b, c, d, e), tally(incident, 0), tally(incident, 1), tally(incident, 2), tally(incident, 3), tally(incident, 4)), 0)))),
                    incidents)),
                arrayMap(number -> (number * day_ms, number * day_ms + 1, absent, 0, true), stuck_days))) AS piece
        FROM grouped
    )
SELECT
    fabric, day, src_guid, src_port, any(p.src_name) AS src_name, dst_guid, dst_port, any(p.dst_name) AS dst_name, any(p.kind) AS kind,
    sumIf(ms, piece.3 = up) / 1000 AS up_seconds, sumIf(ms, piece.3 = down) / 1000 AS down_seconds, sumIf(ms, piece.3 = unwatched) / 1000 AS unwatched_seconds,
    toUInt64(sum(piece.4)) AS failures, toBool(max(piece.5)) AS stuck,
    display_name_of(fabric, src_guid, src_name) AS src_display_name, display_name_of(fabric, dst_guid, dst_name) AS dst_display_name
FROM
(
    SELECT *, toDate(toUInt16(day_number)) AS day, least(piece.2, (day_number + 1) * day_ms) - greatest(piece.1, day_number * day_ms) AS ms
    FROM pieces
    ARRAY JOIN range(intDiv(piece.1, day_ms), intDiv(piece.2 - 1, day_ms) + 1) AS day_number
) AS p
GROUP BY fabric, src_guid, src_port, dst_guid, dst_port, day
HAVING countIf(piece.3 != absent) > 0
SETTINGS join_use_nulls = 0
)
COMMENT 'A link on a day: how long it was up, down and unwatched, and how often it failed'
