-- supra-indexer stamp: 87f4caae03f0b7d6

-- 0x1::coin::CoinDeposit
CREATE TABLE "deposits" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "deposits_account_idx_b8c8a535"
    ON "deposits" ("account");
CREATE INDEX "deposits_coin_type_idx_47c791ec"
    ON "deposits" ("coin_type");

-- 0xde::order_info::OrderFilled
CREATE TABLE "fills" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" NOT NULL,
    "price" NOT NULL,
    "quantity" NOT NULL,
    "taker_is_bid" integer NOT NULL,
    "asset" text NOT NULL,
    "timestamp" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "swaps" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "curve" text NOT NULL,
    "pair_x" text NOT NULL,
    "pair_y" text NOT NULL,
    "reserve_x" NOT NULL,
    "reserve_y" NOT NULL,
    "timestamp" NOT NULL,
    "x_in" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    "y_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- TestMarket111111111111111111111111111111111::TradeEvent
CREATE TABLE "trades" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "timestamp" NOT NULL,
    "sol_amount" NOT NULL,
    "token_amount" NOT NULL,
    "is_buy" integer NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- The indexer's own tables. It would create them itself, but later migrations need them.
CREATE TABLE IF NOT EXISTS "block_heights" (
    "name" text NOT NULL PRIMARY KEY,
    "block_height" bigint NOT NULL,
    "first_block" bigint NOT NULL,
    "chain_id" text NOT NULL,
    "event_type" text,
    "fingerprint" text,
    "generation" bigint NOT NULL,
    "inputs" text,
    "problem" text,
    "landmark" text,
    "holder" integer NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS "__supra_indexer_replicas" (
    "id" integer NOT NULL PRIMARY KEY,
    "seen_at" timestamptz NOT NULL,
    "backend" integer NOT NULL,
    "jobs" text NOT NULL
);
CREATE TABLE IF NOT EXISTS "ingestion_errors" (
    "collector" text NOT NULL,
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "reason" text NOT NULL,
    "raw_event" text NOT NULL,
    "details" text,
    "resolved" boolean NOT NULL,
    PRIMARY KEY ("collector", "block_height", "event_index")
);
