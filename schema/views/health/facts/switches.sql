-- revision: 1
-- Adds to each port whether its node is a switch that is down.
SELECT
    *,
    -- A dead switch's last word stays fresh for minutes, so its neighbours decide. Hosts do only if no other switch has a word.
    switches_word[2] + switches_word[3] > 0 AS switches_tell,
    if(switches_tell, switches_word, hosts_word) AS word,
    word[2] > 0 AND NOT alive_since AND multiIf(
        -- Those that still say up have not been read since, or died with it.
        word[3] > 0, node_ever_heard AND 2 * word[2] > word[1] AND several_say_down,
        node_ever_heard AND NOT node_watched, true,
        2 * word[2] > word[1] AND (switches_tell OR several_say_down)) AS lost_to_neighbours,
    node_kind = 'switch' AND (lost_to_neighbours OR lost_to_sweeps) AS node_dead
FROM down_facts
