BEGIN TRANSACTION;
CREATE TABLE inbox (
    place INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE, kind TEXT NOT NULL, body TEXT NOT NULL,
    begun INTEGER  -- the id of the first message of its DM, once that has begun
);
INSERT INTO "inbox" VALUES(3,9,'prompt','{"id": 9, "kind": "prompt", "text": "running", "date": 1798909120, "album": "", "file_id": "", "file_name": ""}',9);
INSERT INTO "inbox" VALUES(4,10,'prompt','{"id": 10, "kind": "prompt", "text": "waiting", "date": 1798909120, "album": "", "file_id": "", "file_name": ""}',NULL);
INSERT INTO "inbox" VALUES(5,12,'prompt','{"id": 12, "kind": "prompt", "text": "sum it", "date": 1798909120, "album": "", "file_id": "file11", "file_name": "a.csv"}',NULL);
CREATE TABLE outbox (place INTEGER PRIMARY KEY AUTOINCREMENT, method TEXT NOT NULL, params TEXT NOT NULL);
INSERT INTO "outbox" VALUES(3,'sendDocument','{"spooled": "04eb31ccd53b", "name": "report.txt", "caption": "the report"}');
INSERT INTO "outbox" VALUES(4,'sendMessage','{"text": "It is sent.", "entities": [{"type": "bold", "offset": 6, "length": 4}], "link_preview_options": {"is_disabled": true}}');
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "state" VALUES('bot','7000000001');
INSERT INTO "state" VALUES('cwd','"/srv/demo"');
INSERT INTO "state" VALUES('owner','5000000001');
INSERT INTO "state" VALUES('places','{"/srv/demo": {"cwd": "/srv/demo", "session": "/srv/home/sessions/ffac9fbe05909982/20270102-165840-15704df6.jsonl", "precautions": {"confirm": true}}}');
INSERT INTO "state" VALUES('cards','[6, 7]');
INSERT INTO "state" VALUES('offset','900000007');
INSERT INTO "state" VALUES('trouble','{"sending": "cannot reach 127.0.0.1: Server disconnected without sending a response."}');
INSERT INTO "state" VALUES('spent','{"2027-01-02": 0.0022500000000000003}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
INSERT INTO "sqlite_sequence" VALUES('inbox',5);
COMMIT;
