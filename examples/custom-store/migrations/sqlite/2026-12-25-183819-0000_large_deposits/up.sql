CREATE TABLE large_deposits (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    account text NOT NULL,
    amount NOT NULL, -- No type, so that SQLite never rounds it.
    PRIMARY KEY (block_height, event_index)
);
