SELECT toString(fabric) AS fabric, guid, rack, unit
FROM node_labels
WHERE rack != '' OR unit != ''
ORDER BY fabric, guid
