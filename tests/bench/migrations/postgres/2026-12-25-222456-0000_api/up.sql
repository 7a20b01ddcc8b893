-- 0x1::coin::CoinDeposit
CREATE TABLE "deposits" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "deposits_pkey_23e25912" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "deposits_account_idx_b8c8a535"
    ON "deposits" ("account", "block_height", "event_index");
CREATE INDEX "deposits_coin_type_idx_47c791ec"
    ON "deposits" USING spgist ("coin_type");
