-- supra-indexer stamp: 2ff61920c00fd6fb

-- 0xa::shop::Sale
CREATE TABLE "detailed_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "event_type" text NOT NULL,
    "amount" NOT NULL,
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xa::shop::Sale
CREATE TABLE "sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" NOT NULL,
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- TestMarket111111111111111111111111111111111::Sale
CREATE TABLE "solana_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" NOT NULL,
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Stamp
CREATE TABLE "stamp" (
    "bucket" NOT NULL,
    "version" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("bucket")
) WITHOUT ROWID;

-- 0xa::shop::Sale
CREATE TABLE "sui_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "amount" NOT NULL,
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Total
CREATE TABLE "total" (
    "bucket" NOT NULL,
    "amount" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("bucket")
) WITHOUT ROWID;
