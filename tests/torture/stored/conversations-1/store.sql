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
INSERT INTO "calls" VALUES(1,'ea6d28437eaa',1,'read_file','{"path": "a"}','Résumé, 发布 and ''quotes''
on two lines');
INSERT INTO "calls" VALUES(2,'ea6d28437eaa',3,'write_file','{}',NULL);
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, model TEXT NOT NULL, workspace TEXT NOT NULL,
    grouped TEXT NOT NULL, archived INTEGER NOT NULL, updated REAL NOT NULL, turns INTEGER NOT NULL,
    server TEXT NOT NULL
);
INSERT INTO "conversations" VALUES('ea6d28437eaa','Résumé','echo','work','Scheduled tasks',0,1.79891778258361387252e+09,3,'http://model.example/v1');
INSERT INTO "conversations" VALUES('c30e9fb6b90c','Archived','m','','',1,1.79891778258400845524e+09,0,'');
CREATE TABLE turns (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL, run TEXT, prompt TEXT NOT NULL,
    status TEXT NOT NULL, answer TEXT NOT NULL DEFAULT '', started REAL NOT NULL, ended REAL,
    input_tokens INTEGER, output_tokens INTEGER,
    PRIMARY KEY (conversation, number)
);
INSERT INTO "turns" VALUES('ea6d28437eaa',1,'run_1','Résumé, 发布 and ''quotes''
on two lines','ok','Résumé, 发布 and ''quotes''
on two lines',1.79891778255838370326e+09,1.79891778256137514118e+09,7,9);
INSERT INTO "turns" VALUES('ea6d28437eaa',2,NULL,'The user''s own.','failed','No.',1.79891778257261061675e+09,1.79891778258287644387e+09,NULL,NULL);
INSERT INTO "turns" VALUES('ea6d28437eaa',3,'run_2','Cut by a kill.','running','',1.79891778258361387252e+09,NULL,NULL,NULL);
CREATE INDEX newest ON conversations (updated);
CREATE INDEX by_run ON turns (run);
CREATE INDEX by_turn ON calls (conversation, turn);
COMMIT;
