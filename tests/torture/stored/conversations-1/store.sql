PRAGMA page_size = 4096;
PRAGMA application_id = 1398031190;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, turn INTEGER NOT NULL,
    tool TEXT NOT NULL, arguments TEXT NOT NULL, result TEXT,
    FOREIGN KEY (conversation, turn) REFERENCES turns ON DELETE CASCADE
);
INSERT INTO "calls" VALUES(1,'19717a5077a2',1,'read_file','{"path": "a"}','Résumé, 发布 and ''quotes''
on two lines');
INSERT INTO "calls" VALUES(2,'19717a5077a2',3,'write_file','{}',NULL);
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, model TEXT NOT NULL, workspace TEXT NOT NULL,
    grouped TEXT NOT NULL, archived INTEGER NOT NULL, updated REAL NOT NULL, turns INTEGER NOT NULL
);
INSERT INTO "conversations" VALUES('19717a5077a2','Résumé','echo','work','Scheduled tasks',0,1.79891610734309887885e+09,3);
INSERT INTO "conversations" VALUES('0952eda75557','Archived','m','','',1,1.79891610734788703917e+09,0);
CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL, run TEXT, prompt TEXT NOT NULL,
    status TEXT NOT NULL, answer TEXT NOT NULL DEFAULT '', started REAL NOT NULL, ended REAL,
    input_tokens INTEGER, output_tokens INTEGER,
    PRIMARY KEY (conversation, number)
);
INSERT INTO "turns" VALUES('19717a5077a2',1,'run_1','Résumé, 发布 and ''quotes''
on two lines','ok','Résumé, 发布 and ''quotes''
on two lines',1.79891610731977748868e+09,1.79891610733068156241e+09,7,9);
INSERT INTO "turns" VALUES('19717a5077a2',2,NULL,'The user''s own.','failed','No.',1.79891610733517813679e+09,1.79891610733868527417e+09,NULL,NULL);
INSERT INTO "turns" VALUES('19717a5077a2',3,'run_2','Cut by a kill.','running','',1.79891610734309887885e+09,NULL,NULL,NULL);
CREATE INDEX newest ON conversations (updated);
CREATE INDEX by_run ON turns (run);
CREATE INDEX by_turn ON calls (conversation, turn);
COMMIT;
