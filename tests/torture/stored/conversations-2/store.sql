PRAGMA page_size = 4096;
PRAGMA application_id = 1398031190;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, turn INTEGER NOT NULL,
    tool TEXT NOT NULL, arguments TEXT NOT NULL, result TEXT,
    FOREIGN KEY (conversation, turn) REFERENCES turns ON DELETE CASCADE
);
INSERT INTO "calls" VALUES(1,'6bf3c5713b88',1,'read_file','{"path": "a"}','Résumé, 发布 and ''quotes''
on two lines');
INSERT INTO "calls" VALUES(2,'6bf3c5713b88',3,'write_file','{}',NULL);
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, model TEXT NOT NULL, workspace TEXT NOT NULL,
    grouped TEXT NOT NULL, archived INTEGER NOT NULL, updated REAL NOT NULL, turns INTEGER NOT NULL,
    server TEXT NOT NULL
);
INSERT INTO "conversations" VALUES('6bf3c5713b88','Résumé','echo','work','Scheduled tasks',0,1799171825.6455209,3,'http://model.example/v1');
INSERT INTO "conversations" VALUES('250491d58cf4','Archived','m','','',1,1799171825.6487253,0,'');
CREATE TABLE summaries (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    through INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL, run TEXT, prompt TEXT NOT NULL,
    status TEXT NOT NULL, answer TEXT NOT NULL DEFAULT '', started REAL NOT NULL, ended REAL,
    input_tokens INTEGER, output_tokens INTEGER,
    PRIMARY KEY (conversation, number)
);
INSERT INTO "turns" VALUES('6bf3c5713b88',1,'run_1','Résumé, 发布 and ''quotes''
on two lines','ok','Résumé, 发布 and ''quotes''
on two lines',1799171825.6205661,1799171825.6327357,7,9);
INSERT INTO "turns" VALUES('6bf3c5713b88',2,NULL,'The user''s own.','failed','No.',1799171825.6382382,1799171825.6407535,NULL,NULL);
INSERT INTO "turns" VALUES('6bf3c5713b88',3,'run_2','Cut by a kill.','running','',1799171825.6455209,NULL,NULL,NULL);
CREATE INDEX newest ON conversations (updated);
CREATE INDEX by_run ON turns (run);
CREATE INDEX by_turn ON calls (conversation, turn);
COMMIT;
