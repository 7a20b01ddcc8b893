-- supra-indexer stamp: 797e23d22b752fcc

-- Bar
CREATE TABLE "bar" (
    "name" text NOT NULL,
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "open" real NOT NULL,
    "high" real NOT NULL,
    "least_fee",
    "last_owner" text NOT NULL,
    "prices" real NOT NULL,
    "fees" NOT NULL,
    "steps" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("name", "period", "start")
) WITHOUT ROWID;

-- FeeDay
CREATE TABLE "fee_day" (
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "high" real NOT NULL,
    "actions" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("period", "start")
) WITHOUT ROWID;

-- FillDay
CREATE TABLE "fill_day" (
    "sender" text NOT NULL,
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "timestamp" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("sender", "period", "start")
) WITHOUT ROWID;

-- Holding
CREATE TABLE "holding" (
    "owner" text NOT NULL,
    "label" text NOT NULL,
    "amount" text NOT NULL,
    "actions" text NOT NULL,
    "ratio" real,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("owner", "label")
) WITHOUT ROWID;
CREATE INDEX "holding_amount_idx_06fd99b8"
    ON "holding" ("amount");

-- Leader
CREATE TABLE "leader" (
    "trader" text NOT NULL,
    "amount" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("trader")
) WITHOUT ROWID;
CREATE INDEX "leader_amount_idx_b707d184"
    ON "leader" ("amount");

-- Owner
CREATE TABLE "owner" (
    "address" text NOT NULL,
    "total" NOT NULL,
    "last_seen" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("address")
) WITHOUT ROWID;

-- Sample
CREATE TABLE "samples" (
    "signed" text NOT NULL,
    "wide" NOT NULL,
    "flag" integer NOT NULL,
    "bytes" blob NOT NULL,
    "time" text NOT NULL,
    "tiny" integer NOT NULL,
    "medium" integer,
    "large" bigint NOT NULL,
    "maybe_signed" text,
    "float" real NOT NULL,
    "text" text NOT NULL,
    "legs" text NOT NULL,
    "side" text NOT NULL,
    "anything" text,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("signed", "wide", "flag", "bytes", "time", "tiny")
) WITHOUT ROWID;
CREATE INDEX "samples_text_idx_845a6bc7"
    ON "samples" ("text");
CREATE INDEX "samples_text_signed_idx_8b6df421"
    ON "samples" ("text", "signed");

-- 0xa::script::Step
CREATE TABLE "step" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "action" integer NOT NULL,
    "owner" text NOT NULL,
    "name" text NOT NULL,
    "amount" NOT NULL,
    "fee" bigint,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Tally
CREATE TABLE "tally" (
    "remainder" NOT NULL,
    "digest" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("remainder")
) WITHOUT ROWID;

-- TradeDay
CREATE TABLE "trade_day" (
    "mint" text NOT NULL,
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "sequence" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("mint", "period", "start")
) WITHOUT ROWID;
