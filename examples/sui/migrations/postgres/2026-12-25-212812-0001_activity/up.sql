CREATE TABLE activity (
    checkpoint bigint NOT NULL PRIMARY KEY,
    transactions bigint NOT NULL,
    events bigint NOT NULL
);
