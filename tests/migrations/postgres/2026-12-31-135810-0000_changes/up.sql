-- supra-indexer stamp: 2ff61920c00fd6fb

-- 0xa::shop::Sale
CREATE TABLE "detailed_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "event_type" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "detailed_sale_pkey_2600ffed" PRIMARY KEY ("block_height", "event_index")
);

-- 0xa::shop::Sale
CREATE TABLE "sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "sale_pkey_bf97a89e" PRIMARY KEY ("block_height", "event_index")
);

-- TestMarket111111111111111111111111111111111::Sale
CREATE TABLE "solana_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "solana_sale_pkey_ca0ac6f9" PRIMARY KEY ("block_height", "event_index")
);

-- Stamp
CREATE TABLE "stamp" (
    "bucket" numeric(20,0) NOT NULL,
    "version" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "stamp_pkey_45c64144" PRIMARY KEY ("bucket")
);

-- 0xa::shop::Sale
CREATE TABLE "sui_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "sui_sale_pkey_5c88a64a" PRIMARY KEY ("block_height", "event_index")
);

-- Total
CREATE TABLE "total" (
    "bucket" numeric(20,0) NOT NULL,
    "amount" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "total_pkey_543a4ffd" PRIMARY KEY ("bucket")
);
