PRAGMA page_size = 4096;
PRAGMA application_id = 1398032452;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE marks (key TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "marks" VALUES('removed');
CREATE TABLE missed (
    task TEXT, first REAL, last REAL, slots INTEGER, at REAL, position INTEGER PRIMARY KEY
);
INSERT INTO "missed" VALUES('once',1780300860.0,1780300860.0,1,1780347600.0,1);
INSERT INTO "missed" VALUES('watch',1780302600.0,1780345800.0,25,1780347600.0,2);
INSERT INTO "missed" VALUES('hourly',1780304400.0,1780344000.0,12,1780347600.0,3);
CREATE TABLE notices (
    id TEXT, task TEXT, name TEXT, at REAL, outcome TEXT, text TEXT, run TEXT, conversation TEXT,
    replaced TEXT, stopped TEXT, warnings TEXT, position INTEGER PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410000','once','once',1780347600.0,'missed','The slot was more than 12 hours old before anything could run it.','','','','its one slot has passed','',1);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410001','watch','watch',1780347600.0,'ok','found green','run_6239f5e59a410001','mine','','its stop condition is met','',2);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410002','hourly','hourly',1780347600.0,'failed','It broke.','run_6239f5e59a410002','c1','','','',3);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410003','digest','Résumé',1780347600.0,'ok','Résumé, 发布 and ''quotes''
on two lines','run_6239f5e59a410003','c2','','','["Denied."]',4);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410004','digest','Résumé',1780347600.0,'ok','Résumé, 发布 and ''quotes''
on two lines','run_6239f5e59a410004','c3','c2','','["Denied."]',5);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410005','busy','busy',1780347600.0,'failed','Could not start a turn: in use','run_6239f5e59a410005','theirs','','','',6);
INSERT INTO "notices" VALUES('n_run_6239f5e59a410006','doubt','doubt',1780347600.0,'uncertain','The request for a turn got no answer: no answer','run_6239f5e59a410006','c4','','a run is uncertain; check what the agent did, then enable the task again','',7);
CREATE TABLE requests (run TEXT, task TEXT, kind TEXT, at REAL);
INSERT INTO "requests" VALUES('run_6239f5e59a410007','hourly','cancel',1780345800.0);
CREATE TABLE runs (
    id TEXT NOT NULL UNIQUE, task TEXT, agent TEXT, trigger TEXT, slot REAL, opened REAL,
    owner TEXT, conversation TEXT, outcome TEXT, phase TEXT, turn TEXT, replaced TEXT, ended REAL,
    text TEXT, warnings TEXT, input_tokens INTEGER, output_tokens INTEGER,
    position INTEGER PRIMARY KEY
);
INSERT INTO "runs" VALUES('run_6239f5e59a410001','watch','','schedule',1780347600.0,1780347600.0,'a service','mine','ok','accepted','turn2','',1780347600.0,'found green','',NULL,NULL,1);
INSERT INTO "runs" VALUES('run_6239f5e59a410002','hourly','','schedule',1780347600.0,1780347600.0,'a service','c1','failed','accepted','turn1','',1780347600.0,'It broke.','',NULL,NULL,2);
INSERT INTO "runs" VALUES('run_6239f5e59a410003','digest','local','manual',NULL,1780347600.0,'a service','c2','ok','accepted','turn3','',1780347600.0,'Résumé, 发布 and ''quotes''
on two lines','["Denied."]',7,9,3);
INSERT INTO "runs" VALUES('run_6239f5e59a410004','digest','local','manual',NULL,1780347600.0,'a service','c3','ok','accepted','turn4','c2',1780347600.0,'Résumé, 发布 and ''quotes''
on two lines','["Denied."]',7,9,4);
INSERT INTO "runs" VALUES('run_6239f5e59a410005','busy','','manual',NULL,1780347600.0,'a service','theirs','failed','requested','','',1780347600.0,'Could not start a turn: in use','',NULL,NULL,5);
INSERT INTO "runs" VALUES('run_6239f5e59a410006','doubt','','manual',NULL,1780347600.0,'a service','c4','uncertain','requested','','',1780347600.0,'The request for a turn got no answer: no answer','',NULL,NULL,6);
INSERT INTO "runs" VALUES('run_6239f5e59a410007','hourly','','manual',NULL,1780345800.0,'a service','c1','running','accepted','turn7','',NULL,'','',NULL,NULL,7);
CREATE TABLE tally (commits INTEGER);
INSERT INTO "tally" VALUES(36);
CREATE TABLE tasks (
    id TEXT NOT NULL UNIQUE, name TEXT, prompt TEXT, schedule TEXT, agent TEXT, model TEXT,
    workspace TEXT, access TEXT, target TEXT, policy TEXT, until TEXT, timeout REAL,
    pause_after INTEGER, created REAL, imported TEXT, origin REAL, anchor REAL, enabled INTEGER,
    due REAL, spent TEXT, binding TEXT, home TEXT, status TEXT, run TEXT, ran REAL, turn TEXT,
    error TEXT, result TEXT, key TEXT, stopped TEXT, failures INTEGER, complete INTEGER,
    busy INTEGER, folded TEXT, position INTEGER PRIMARY KEY
);
INSERT INTO "tasks" VALUES('digest','Résumé','Résumé, 发布 and ''quotes''
on two lines','{"kind":"daily","time":"09:00","zone":"Europe/Paris"}','local','m','work','write','','changes','',90.5,3,1780300800.0,'',1780300800.0,1780300800.0,1,1780383600.0,'','c3','agent-home','ok','run_6239f5e59a410004',1780347600.0,'turn4','','','','',0,0,0,'résumé',1);
INSERT INTO "tasks" VALUES('watch','watch','Do it.','{"kind":"interval","everyMinutes":30,"zone":"UTC"}','','','','read','mine','all','It is green.',3600.0,0,1780300800.0,'',1780300800.0,1780347600.0,0,NULL,'','','agent-home','ok','run_6239f5e59a410001',1780347600.0,'turn2','','found green','green','its stop condition is met',0,1,0,'watch',2);
INSERT INTO "tasks" VALUES('busy','busy','Do it.','{"kind":"weekdays","time":"17:00","zone":"Asia/Tokyo"}','','','','read','theirs','changes','',3600.0,0,1780300800.0,'',1780300800.0,1780300800.0,1,1780387200.0,'','','agent-home','failed','run_6239f5e59a410005',1780347600.0,'','Could not start a turn: in use','','','',1,0,1,'busy',3);
INSERT INTO "tasks" VALUES('doubt','doubt','Do it.','{"kind":"weekly","time":"18:30","days":[0,3],"zone":"America/New_York"}','','','','read','','changes','',3600.0,0,1780300800.0,'',1780300800.0,1780300800.0,0,NULL,'','c4','agent-home','uncertain','run_6239f5e59a410006',1780347600.0,'','The request for a turn got no answer: no answer','','','a run is uncertain; check what the agent did, then enable the task again',1,0,0,'doubt',4);
INSERT INTO "tasks" VALUES('once','once','Do it.','{"kind":"once","at":"2026-06-01T08:01:00.000Z","zone":"UTC"}','','','','read','','changes','',3600.0,0,1780300800.0,'',1780300800.0,1780347600.0,0,NULL,'','',NULL,'missed','',NULL,'','The slot was more than 12 hours old before anything could run it.','','','its one slot has passed',0,0,0,'once',5);
INSERT INTO "tasks" VALUES('hourly','hourly','Do it.','{"kind":"cron","line":"0 * * * *","zone":"UTC"}','','','','read','','changes','',3600.0,0,1780300800.0,'',1780300800.0,1780345800.0,1,1780351200.0,'[1780347600.0]','c1','agent-home','running','run_6239f5e59a410007',1780345800.0,'','','','','',0,0,0,'hourly',6);
INSERT INTO "tasks" VALUES('old','old','p','{"kind":"daily","time":"09:00","zone":"UTC"}','codex','','','read','','changes','',3600.0,0,1780297200.0,'{"id": "old", "name": "old", "prompt": "p", "enabled": false, "createdAt": "2026-06-01T07:00:00.000Z", "rule": {"kind": "daily", "time": "9:00"}, "lastSessionId": "c0", "unknown": [1]}',1780297200.0,1780297200.0,0,NULL,'','c0',NULL,'','',NULL,'','','','','',0,0,0,'old',7);
CREATE INDEX tasks_named ON tasks (folded);
CREATE INDEX tasks_due ON tasks (due) WHERE due IS NOT NULL AND status != 'running';
CREATE INDEX tasks_unsettled ON tasks (status) WHERE status = 'running' OR status = 'uncertain';
CREATE INDEX tasks_stopped ON tasks (enabled) WHERE stopped != '';
CREATE INDEX tasks_anchored ON tasks (anchor) WHERE enabled;
CREATE INDEX runs_of_task ON runs (task);
CREATE INDEX missed_of_task ON missed (task);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('notices',7);
COMMIT;
