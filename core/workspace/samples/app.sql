CREATE TABLE attachment (id INTEGER PRIMARY KEY, file TEXT NOT NULL);
CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at DATETIME,
    attachment_id INTEGER REFERENCES attachment
);
CREATE TABLE step (id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES process, name TEXT NOT NULL);
CREATE TABLE step_log (id INTEGER PRIMARY KEY, step_id INTEGER NOT NULL REFERENCES step ON DELETE CASCADE, line TEXT);
CREATE TABLE legal_hold (id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES process, matter TEXT);
CREATE TABLE account (id INTEGER PRIMARY KEY, login TEXT NOT NULL, last_process_id INTEGER REFERENCES process);
CREATE INDEX process_by_attachment ON process (attachment_id);
CREATE INDEX step_by_process ON step (process_id);
CREATE INDEX step_log_by_step ON step_log (step_id);
CREATE INDEX legal_hold_by_process ON legal_hold (process_id);
CREATE INDEX account_by_process ON account (last_process_id);

CREATE TEMP TABLE number AS
WITH RECURSIVE counting (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 24000) SELECT n FROM counting;

INSERT INTO attachment SELECT n, 'report-' || n || '.pdf' FROM number WHERE n <= 400;
INSERT INTO process
SELECT
    n,
    CASE n % 3 WHEN 0 THEN 'Nightly import' WHEN 1 THEN 'Invoice run' ELSE 'Customer sync' END,
    CASE WHEN n % 41 = 0 THEN 'RUNNING' WHEN n % 67 = 0 THEN 'PAUSED' WHEN n % 13 = 0 THEN 'FAILED'
        WHEN n % 17 = 0 THEN 'CANCELLED' WHEN n % 29 = 0 THEN 'ERRORS' ELSE 'COMPLETED' END,
    CASE WHEN n % 1999 THEN datetime('now', '-' || ((4000 - n) * (4000 - n) / 1400) || ' hours') END,
    CASE WHEN n % 5 = 0 THEN (n + 9) / 10 END
FROM number WHERE n <= 4000;
INSERT INTO step SELECT n, (n + 2) / 3, substr('read  check write ', 1 + (n - 1) % 3 * 6, 5) FROM number WHERE n <= 12000;
INSERT INTO step_log SELECT n, (n + 1) / 2, CASE n % 2 WHEN 1 THEN 'Started' ELSE 'Finished' END FROM number;
INSERT INTO legal_hold VALUES (1, 12, 'Audit 2291'), (2, 130, 'Audit 2291'), (3, 3100, 'Dispute 17');
INSERT INTO account SELECT n, 'user' || n, n * 83 FROM number WHERE n <= 48;
