-- A plan comes before its rows, and by some minutes if its first attempts fail.
SELECT count() FROM batch_plans WHERE planned_at >= now() - @seconds - 300 AND version < @version AND rolls_up
