CREATE TABLE large_deposits (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    account text NOT NULL,
    amount numeric(20,0) NOT NULL,
    PRIMARY KEY (block_height, event_index)
);
