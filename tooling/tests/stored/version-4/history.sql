BEGIN TRANSACTION;
CREATE TABLE outbox (run TEXT PRIMARY KEY REFERENCES runs, payload TEXT);
CREATE TABLE results (
    id INTEGER PRIMARY KEY, run TEXT REFERENCES runs, series INTEGER REFERENCES series,
    started REAL, score REAL, failed INTEGER, accepted INTEGER DEFAULT 0, record TEXT, test_id TEXT DEFAULT '');
INSERT INTO "results" VALUES(1,'20261230_052505-09c21c',1,1.79860830597754263885e+09,7.0,0,0,'{"series": ["custom", "rate", "echo rate=7", "host AMD EPYC", "GB/s", "H"], "kind": "benchmark", "status": "UNKNOWN", "reason": "no baseline yet", "score": 7.0, "samples": [7.0, 7.0, 7.0], "lkg": null, "started": 1798608306.1547265, "seconds": 0.024711, "log": "/opt/example/build/rocprof-sys-pytest-output/rate/output-3.log", "extras": {"ngpu": 1}}','benchmarks/test_benchmarks.py::custom::rate');
INSERT INTO "results" VALUES(2,'20261230_052506-df5fe9',1,1.79860830697294330599e+09,7.0,0,0,'{"series": ["custom", "rate", "echo rate=7", "host AMD EPYC", "GB/s", "H"], "kind": "benchmark", "status": "PASS", "reason": "", "score": 7.0, "samples": [7.0], "lkg": 7.0, "started": 1798608307.1068215, "seconds": 0.008705, "log": "/opt/example/build/rocprof-sys-pytest-output/rate/output.log", "extras": {"ngpu": 1}}','benchmarks/test_benchmarks.py::custom::rate');
CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, artifact_run_id TEXT, software TEXT, commit_id TEXT DEFAULT '', branch TEXT DEFAULT '', ci_run TEXT DEFAULT '', build TEXT DEFAULT '', complete INTEGER DEFAULT 1, aside INTEGER DEFAULT 0);
INSERT INTO "runs" VALUES('20261230_052505-09c21c',1.79860830597754263885e+09,'','{"ROCm": "5.2", "ROCm build": "Debug", "kernel": "6.1.0", "OS": "Debian GNU/Linux 12"}','c0ffee','main','','92a890b8a4a6a1bf',1,0);
INSERT INTO "runs" VALUES('20261230_052506-df5fe9',1.79860830697294330599e+09,'','{"ROCm": "5.2", "ROCm build": "Debug", "kernel": "6.1.0", "OS": "Debian GNU/Linux 12"}','c0ffee','main','','92a890b8a4a6a1bf',1,0);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, test, subtest, arguments, hardware, unit, flag,
    UNIQUE (test, subtest, arguments, hardware, unit, flag));
INSERT INTO "series" VALUES(1,'custom','rate','echo rate=7','host AMD EPYC','GB/s','H');
CREATE INDEX results_by_series ON results (series, started);
CREATE INDEX results_by_run ON results (run, test_id)
;
COMMIT;
PRAGMA user_version = 3;
