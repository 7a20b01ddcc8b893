-- supra-indexer stamp: e6896a60d2b5c2d3

-- 0xa::script::Step
CREATE TABLE "entry" (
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
CREATE INDEX "entry_name_idx_339cd94e"
    ON "entry" ("name");
CREATE INDEX "entry_owner_name_idx_80ec1fc3"
    ON "entry" ("owner", "name");

-- Tag
CREATE TABLE "tag" (
    "name" text NOT NULL,
    "details" text,
    "first_owner" text,
    "last_owner" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("name")
) WITHOUT ROWID;
CREATE INDEX "tag_block_height_idx_2116a9f0"
    ON "tag" ("block_height");

-- Tariff
CREATE TABLE "tariff" (
    "amount" text NOT NULL,
    "fee" bigint NOT NULL,
    "uses" integer NOT NULL,
    "bytes" blob NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("amount", "fee")
) WITHOUT ROWID;
CREATE INDEX "tariff_block_height_idx_f11c9584"
    ON "tariff" ("block_height");
