-- What all hosts sent, and how much of that an estimate could put down to no job.
SELECT sum(t.bytes) AS sent, sumIf(t.bytes, job = '' AND method = 'estimated') AS jobless
FROM host_traffic AS t
WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)
