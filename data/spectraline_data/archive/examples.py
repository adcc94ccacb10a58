"""Questions that people ask of an archive. The console offers them, and the docs list them."""

from typing import NamedTuple


class Example(NamedTuple):
    title: str
    sql: str


_QUERIES = {
    "What was the grade mix of each lot?": """
SELECT lot, grade, count(*) AS items,
    round(100 * count(*) / sum(count(*)) OVER (PARTITION BY lot), 1) AS percent
FROM items WHERE status = 'ok'
GROUP BY lot, grade ORDER BY lot, grade""",
    "Why did items go to the fail-safe outlet?": """
SELECT lane, status, count(*) AS items, max(time) AS latest
FROM items WHERE route = 'fail_safe'
GROUP BY ALL ORDER BY items DESC, status""",
    "How did rate, quality and latency move, hour by hour?": """
SELECT date_trunc('hour', time) AS hour, count(*) AS items,
    round(avg(value), 2) AS mean_value, round(quantile_cont(latency_ms, 0.99), 2) AS p99_ms
FROM items GROUP BY hour ORDER BY hour""",
    "Which supplier delivers the best product?": """
SELECT lots.attributes ->> 'supplier' AS supplier, count(*) AS items,
    round(avg(value), 2) AS mean_value
FROM items ASOF JOIN lots USING (line, lane, lot, time)
WHERE status = 'ok'
GROUP BY supplier ORDER BY mean_value DESC""",
    "Where did the latest items go, and under which rules?": """
SELECT i.time, sample_id, value, grade, status, outlet, confirmed, model, grades
FROM items i LEFT JOIN models USING (model)
ORDER BY i.time DESC LIMIT 20""",
    "How far is each model from the lab?": """
SELECT model, target, count(*) AS samples,
    round(avg(p.value - lab.value), 3) AS bias,
    round(sqrt(avg((p.value - lab.value) ** 2)), 3) AS rmse,
    round(avg((lab.value BETWEEN low AND high)::INT), 2) AS within_interval
FROM predictions p JOIN lab USING (stream, sequence, target)
WHERE p.value IS NOT NULL AND lab.value IS NOT NULL
GROUP BY ALL ORDER BY ALL""",
    "Do the grades differ at 680 nm?": """
SELECT grade, count(*) AS items, round(avg(at_nm(corrected, axis, 680)), 4) AS at_680_nm
FROM spectra JOIN items USING (stream, sequence)
WHERE status = 'ok'
GROUP BY grade ORDER BY grade""",
    "What is the latest lot's mean spectrum?": """
SELECT nm, corrected, sd
FROM mean_spectrum((SELECT arg_max(lot, time) FROM items))""",
    "Is the lamp ageing?": """
SELECT white_time, axis,
    round(100 * list_avg(white) / first(list_avg(white))
        OVER (PARTITION BY axis ORDER BY white_time), 1) AS percent_of_first
FROM (SELECT DISTINCT white_time, axis, white FROM "references" WHERE white IS NOT NULL)
ORDER BY white_time""",
    "What share of each lot would meet a limit of 75?": """
SELECT lot, target, count(*) AS items,
    round(100 * avg((value >= 75)::INT), 1) AS percent_meeting,
    round(100 * avg((low >= 75)::INT), 1) AS percent_surely
FROM predictions WHERE value IS NOT NULL
GROUP BY ALL ORDER BY ALL""",
}
EXAMPLES = [Example(title, sql.strip()) for title, sql in _QUERIES.items()]
