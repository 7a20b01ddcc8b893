CREATE TABLE rare (
    kind text NOT NULL,
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    PRIMARY KEY (kind, block_height, event_index)
);
