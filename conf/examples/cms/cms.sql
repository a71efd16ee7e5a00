CREATE TABLE ContentTypes (Nr INTEGER PRIMARY KEY, Code TEXT);
INSERT INTO ContentTypes VALUES (1, 'FLD'), (2, 'WP'), (3, 'NWS'), (4, 'BLOCK');

CREATE TABLE Contents (
  Nr INTEGER PRIMARY KEY, Code TEXT, Parent INTEGER, ContentType INTEGER, Title TEXT, Description TEXT,
  Author TEXT, Body TEXT, AddDate TIMESTAMP, ActivationDate TIMESTAMP,
  FriendlyName TEXT, Department TEXT, Status TEXT
);
INSERT INTO Contents (Nr, Code, ContentType, Title, ActivationDate, Status) VALUES
  (1, 'SERVICES', 1, 'Services', '2026-01-05 09:00:00', 'active'),
  (2, 'NEWS', 1, 'News', '2026-01-05 09:00:00', 'active'),
  (3, 'BLOCKS', 1, 'Shared text', '2026-01-05 09:00:00', 'active');
INSERT INTO Contents VALUES
  (10, 'PASSPORT', 1, 2, 'Renewing a passport', 'What to bring, and how long it takes.', 'Web team',
   '<p>Bring your old passport and a recent photo. The new one is ready in five days.</p>',
   '2026-01-06 10:00:00', '2026-02-02 11:15:00', '/services/passport', 'Civil affairs', 'active'),
  (11, 'PARKING', 1, 2, 'Parking permits', 'For residents of the old town.', 'Web team',
   '<p>Each household can have <b>two</b> permits.</p>',
   '2026-01-06 10:30:00', '2026-01-20 16:40:00', '/services/parking', 'Traffic', 'active'),
  (20, 'BRIDGE', 2, 3, 'Mill bridge closed in May', NULL, 'Press office',
   '<p>Cyclists can take the ferry while the deck is replaced.</p>',
   '2026-03-01 08:00:00', '2026-03-01 08:00:00', '/news/mill-bridge', 'Traffic', 'active'),
  (21, 'BUDGET', 2, 3, 'Next year''s budget', NULL, 'Press office', '<p>Not yet approved.</p>',
   '2026-03-03 12:00:00', NULL, '/news/budget', 'Finance', 'draft'),
  (77, 'HOURS', 3, 4, 'Opening hours', NULL, 'Web team', '<p>The desk is open on weekdays from nine to five.</p>',
   '2026-01-05 09:30:00', '2026-01-05 09:30:00', NULL, NULL, 'active');

CREATE VIEW vwActive_WWW AS SELECT * FROM Contents WHERE Status = 'active';

CREATE TABLE Relations (FromNr INTEGER, ToNr INTEGER, RelationType TEXT);
CREATE INDEX RelationsFrom ON Relations (FromNr);
CREATE INDEX RelationsTo ON Relations (ToNr);
INSERT INTO Relations VALUES (10, 77, 'INCLUDES'), (11, 77, 'INCLUDES'), (20, 11, 'SEE_ALSO');
