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
CREATE TABLE notices (record TEXT, position INTEGER PRIMARY KEY AUTOINCREMENT);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870000","once","once",1780347600.0,"missed","The slot was more than 12 hours old before anything could run it.","","","","its one slot has passed",[]]',1);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870001","watch","watch",1780347600.0,"ok","found green","run_d30f9346b5870001","mine","","its stop condition is met",[]]',2);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870002","hourly","hourly",1780347600.0,"failed","It broke.","run_d30f9346b5870002","c1","","",[]]',3);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870003","digest","Résumé",1780347600.0,"ok","Résumé, 发布 and ''quotes''\non two lines","run_d30f9346b5870003","c2","","",["Denied."]]',4);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870004","digest","Résumé",1780347600.0,"ok","Résumé, 发布 and ''quotes''\non two lines","run_d30f9346b5870004","c3","c2","",["Denied."]]',5);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870005","busy","busy",1780347600.0,"failed","Could not start a turn: in use","run_d30f9346b5870005","theirs","","",[]]',6);
INSERT INTO "notices" VALUES('["n_run_d30f9346b5870006","doubt","doubt",1780347600.0,"uncertain","The request for a turn got no answer: no answer","run_d30f9346b5870006","c4","","a run is uncertain; check what the agent did, then enable the task again",[]]',7);
CREATE TABLE requests (run TEXT, task TEXT, kind TEXT, at REAL);
INSERT INTO "requests" VALUES('run_d30f9346b5870007','hourly','cancel',1780345800.0);
CREATE TABLE runs (
    id TEXT NOT NULL UNIQUE, task TEXT, slot REAL, record TEXT, position INTEGER PRIMARY KEY
);
INSERT INTO "runs" VALUES('run_d30f9346b5870001','watch',1780347600.0,'["run_d30f9346b5870001","watch","","schedule",1780347600.0,1780347600.0,"a service","mine","ok","accepted","turn2","",1780347600.0,"found green",[],null,null]',1);
INSERT INTO "runs" VALUES('run_d30f9346b5870002','hourly',1780347600.0,'["run_d30f9346b5870002","hourly","","schedule",1780347600.0,1780347600.0,"a service","c1","failed","accepted","turn1","",1780347600.0,"It broke.",[],null,null]',2);
INSERT INTO "runs" VALUES('run_d30f9346b5870003','digest',NULL,'["run_d30f9346b5870003","digest","local","manual",null,1780347600.0,"a service","c2","ok","accepted","turn3","",1780347600.0,"Résumé, 发布 and ''quotes''\non two lines",["Denied."],7,9]',3);
INSERT INTO "runs" VALUES('run_d30f9346b5870004','digest',NULL,'["run_d30f9346b5870004","digest","local","manual",null,1780347600.0,"a service","c3","ok","accepted","turn4","c2",1780347600.0,"Résumé, 发布 and ''quotes''\non two lines",["Denied."],7,9]',4);
INSERT INTO "runs" VALUES('run_d30f9346b5870005','busy',NULL,'["run_d30f9346b5870005","busy","","manual",null,1780347600.0,"a service","theirs","failed","requested","","",1780347600.0,"Could not start a turn: in use",[],null,null]',5);
INSERT INTO "runs" VALUES('run_d30f9346b5870006','doubt',NULL,'["run_d30f9346b5870006","doubt","","manual",null,1780347600.0,"a service","c4","uncertain","requested","","",1780347600.0,"The request for a turn got no answer: no answer",[],null,null]',6);
INSERT INTO "runs" VALUES('run_d30f9346b5870007','hourly',NULL,'["run_d30f9346b5870007","hourly","","manual",null,1780345800.0,"a service","c1","running","accepted","turn7","",null,"",[],null,null]',7);
CREATE TABLE tally (commits INTEGER);
INSERT INTO "tally" VALUES(36);
CREATE TABLE tasks (
    anchor REAL, enabled INTEGER, due REAL, status TEXT, stopped TEXT, state TEXT,
    id TEXT NOT NULL UNIQUE, folded TEXT, schedule TEXT, terms TEXT, position INTEGER PRIMARY KEY
);
INSERT INTO "tasks" VALUES(1780300800.0,1,1780383600.0,'ok','','[[],"c3","agent-home","run_d30f9346b5870004",1780347600.0,"turn4","","","",0,false,false]','digest','résumé','{"kind":"daily","time":"09:00","zone":"Europe/Paris"}','[1780300800.0,"",1780300800.0,"Résumé","Résumé, 发布 and ''quotes''\non two lines","local","m","work","write","","changes","",90.5,3]',1);
INSERT INTO "tasks" VALUES(1780347600.0,0,NULL,'ok','its stop condition is met','[[],"","agent-home","run_d30f9346b5870001",1780347600.0,"turn2","","found green","green",0,true,false]','watch','watch','{"kind":"interval","everyMinutes":30,"zone":"UTC"}','[1780300800.0,"",1780300800.0,"watch","Do it.","","","","read","mine","all","It is green.",3600.0,0]',2);
INSERT INTO "tasks" VALUES(1780300800.0,1,1780387200.0,'failed','','[[],"","agent-home","run_d30f9346b5870005",1780347600.0,"","Could not start a turn: in use","","",1,false,true]','busy','busy','{"kind":"weekdays","time":"17:00","zone":"Asia/Tokyo"}','[1780300800.0,"",1780300800.0,"busy","Do it.","","","","read","theirs","changes","",3600.0,0]',3);
INSERT INTO "tasks" VALUES(1780300800.0,0,NULL,'uncertain','a run is uncertain; check what the agent did, then enable the task again','[[],"c4","agent-home","run_d30f9346b5870006",1780347600.0,"","The request for a turn got no answer: no answer","","",1,false,false]','doubt','doubt','{"kind":"weekly","time":"18:30","days":[0,3],"zone":"America/New_York"}','[1780300800.0,"",1780300800.0,"doubt","Do it.","","","","read","","changes","",3600.0,0]',4);
INSERT INTO "tasks" VALUES(1780347600.0,0,NULL,'missed','its one slot has passed','[[],"",null,"",null,"","The slot was more than 12 hours old before anything could run it.","","",0,false,false]','once','once','{"kind":"once","at":"2026-06-01T08:01:00.000Z","zone":"UTC"}','[1780300800.0,"",1780300800.0,"once","Do it.","","","","read","","changes","",3600.0,0]',5);
INSERT INTO "tasks" VALUES(1780345800.0,1,1780351200.0,'running','','[[1780347600.0],"c1","agent-home","run_d30f9346b5870007",1780345800.0,"","","","",0,false,false]','hourly','hourly','{"kind":"cron","line":"0 * * * *","zone":"UTC"}','[1780300800.0,"",1780300800.0,"hourly","Do it.","","","","read","","changes","",3600.0,0]',6);
INSERT INTO "tasks" VALUES(1780297200.0,0,NULL,'','','[[],"c0",null,"",null,"","","","",0,false,false]','old','old','{"kind":"daily","time":"09:00","zone":"UTC"}','[1780297200.0,"{\"id\": \"old\", \"name\": \"old\", \"prompt\": \"p\", \"enabled\": false, \"createdAt\": \"2026-06-01T07:00:00.000Z\", \"rule\": {\"kind\": \"daily\", \"time\": \"9:00\"}, \"lastSessionId\": \"c0\", \"unknown\": [1]}",1780297200.0,"old","p","codex","","","read","","changes","",3600.0,0]',7);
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
