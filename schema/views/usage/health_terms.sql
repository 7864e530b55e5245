-- revision: 1
-- WITH items that both the facts and the rules of link_health use.
{{include "repaired_at"}},
(SELECT mapFromArrays(groupArray(name), groupArray(value)) FROM {db}.health_thresholds) AS threshold,
['SDR', 'DDR', 'QDR', 'FDR10', 'FDR', 'EDR', 'HDR', 'NDR', 'XDR'] AS speed_names
