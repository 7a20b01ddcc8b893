-- supra-indexer stamp: 88a2d0eda752eefe

-- TestMarket111111111111111111111111111111111::buy
CREATE TABLE "buy" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" numeric(20,0) NOT NULL,
    "trader" text NOT NULL,
    "others" jsonb NOT NULL,
    CONSTRAINT "buy_pkey_135a7b4b" PRIMARY KEY ("block_height", "event_index")
);

-- Price
CREATE TABLE "price" (
    "timestamp" numeric(20,0) NOT NULL,
    "price" numeric(20,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "price_pkey_8c8bc0ea" PRIMARY KEY ("timestamp")
);
CREATE INDEX "price_block_height_idx_11717c63"
    ON "price" ("block_height");
