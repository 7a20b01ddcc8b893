CREATE TABLE journal (
    projection text NOT NULL,
    position bigint NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (projection, position)
);
CREATE TABLE traps (projection text NOT NULL PRIMARY KEY, amount bigint NOT NULL, kind text NOT NULL);
