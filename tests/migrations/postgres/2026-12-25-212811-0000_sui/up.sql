-- supra-indexer stamp: a45aec04c4c9a09f

-- upgrade::pool::DeepBurned<_, _>
CREATE TABLE "deep_burned" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "type_args" jsonb NOT NULL,
    "pool_id" text NOT NULL,
    "deep_burned" numeric(20,0) NOT NULL,
    CONSTRAINT "deep_burned_pkey_91f32dd4" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::order_info::OrderFilled
CREATE TABLE "fill" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" numeric(39,0) NOT NULL,
    "price" numeric(20,0) NOT NULL,
    "quantity" numeric(20,0) NOT NULL,
    "taker_is_bid" boolean NOT NULL,
    "asset" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    CONSTRAINT "fill_pkey_f02a7608" PRIMARY KEY ("block_height", "event_index")
);

-- deepbook::vault::FlashLoanBorrowed
CREATE TABLE "flash_loan" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "borrow_quantity" numeric(20,0) NOT NULL,
    "type_name" text NOT NULL,
    CONSTRAINT "flash_loan_pkey_28c3345c" PRIMARY KEY ("block_height", "event_index")
);

-- deepbook::order_info::OrderFilled
CREATE TABLE "order_filled" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "maker_order_id" numeric(39,0) NOT NULL,
    "taker_order_id" numeric(39,0) NOT NULL,
    "maker_client_order_id" numeric(20,0) NOT NULL,
    "taker_client_order_id" numeric(20,0) NOT NULL,
    "price" numeric(20,0) NOT NULL,
    "taker_is_bid" boolean NOT NULL,
    "taker_fee" numeric(20,0) NOT NULL,
    "taker_fee_is_deep" boolean NOT NULL,
    "maker_fee" numeric(20,0) NOT NULL,
    "maker_fee_is_deep" boolean NOT NULL,
    "base_quantity" numeric(20,0) NOT NULL,
    "quote_quantity" numeric(20,0) NOT NULL,
    "maker_balance_manager_id" text NOT NULL,
    "taker_balance_manager_id" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    CONSTRAINT "order_filled_pkey_5182e940" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::order_info::Routed<_>
CREATE TABLE "routed" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "type_args" jsonb NOT NULL,
    "side" jsonb NOT NULL,
    "legs" jsonb NOT NULL,
    "limit" numeric(78,0),
    CONSTRAINT "routed_pkey_590b8d0e" PRIMARY KEY ("block_height", "event_index")
);
