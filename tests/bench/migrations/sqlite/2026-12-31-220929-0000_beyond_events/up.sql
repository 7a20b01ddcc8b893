-- supra-indexer stamp: 88a2d0eda752eefe

-- TestMarket111111111111111111111111111111111::buy
CREATE TABLE "buy" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" NOT NULL,
    "trader" text NOT NULL,
    "others" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Price
CREATE TABLE "price" (
    "timestamp" NOT NULL,
    "price" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("timestamp")
) WITHOUT ROWID;
CREATE INDEX "price_block_height_idx_11717c63"
    ON "price" ("block_height");
