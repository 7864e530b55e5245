-- revision: 2
-- Adds to each port whether its node is a switch that is down, and how often the port's link went down because the switch restarted.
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
    node_kind = 'switch' AND (lost_to_neighbours OR lost_to_sweeps) AS node_dead,
    -- A switch that restarts takes all its links down together, to within 15 seconds, and forgets that.
    arrayMap(
        down -> if(has_several_neighbours AND length(neighbours_lists) = neighbour_links, least(down.3, arrayMin(
            list -> arraySum(other -> if(other.1 <= down.2 + 15 AND down.1 <= other.2 + 15, other.3, 0), list), neighbours_lists)), 0),
        peer_only_list) AS restart_counts
FROM down_facts
