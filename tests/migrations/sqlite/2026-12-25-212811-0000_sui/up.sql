-- supra-indexer stamp: a45aec04c4c9a09f

-- upgrade::pool::DeepBurned<_, _>
CREATE TABLE "deep_burned" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "type_args" text NOT NULL,
    "pool_id" text NOT NULL,
    "deep_burned" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::order_info::OrderFilled
CREATE TABLE "fill" (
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

-- deepbook::vault::FlashLoanBorrowed
CREATE TABLE "flash_loan" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "borrow_quantity" NOT NULL,
    "type_name" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- deepbook::order_info::OrderFilled
CREATE TABLE "order_filled" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "maker_order_id" NOT NULL,
    "taker_order_id" NOT NULL,
    "maker_client_order_id" NOT NULL,
    "taker_client_order_id" NOT NULL,
    "price" NOT NULL,
    "taker_is_bid" integer NOT NULL,
    "taker_fee" NOT NULL,
    "taker_fee_is_deep" integer NOT NULL,
    "maker_fee" NOT NULL,
    "maker_fee_is_deep" integer NOT NULL,
    "base_quantity" NOT NULL,
    "quote_quantity" NOT NULL,
    "maker_balance_manager_id" text NOT NULL,
    "taker_balance_manager_id" text NOT NULL,
    "timestamp" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::order_info::Routed<_>
CREATE TABLE "routed" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "type_args" text NOT NULL,
    "side" text NOT NULL,
    "legs" text NOT NULL,
    "limit",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
