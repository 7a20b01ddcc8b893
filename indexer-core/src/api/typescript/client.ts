// A client of one indexer's HTTP API, for browsers and Node 18 or later. It has no dependencies.
// The subcommand `client typescript` has printed it. Print it again when a table changes.
//
//   const client = createClient("http://localhost:8080");
//   const page = await client.tables.pool.page({ sort: ["-volume"], limit: 10 });

import { ACTIVITY_TABLES, type JsonColumns, TABLES } from "./sample.js";

// Rows

export type Json = null | boolean | number | string | readonly Json[] | { [key: string]: Json };

/** What a row holds for each type of column. A time is RFC 3339, since a `Date` would lose its microseconds. */
interface Values {
  boolean: boolean;
  integer: number;
  number: number;
  big_integer: bigint;
  decimal: string;
  address: string;
  pubkey: string;
  string: string;
  bytes: string;
  time: string;
  json: Json;
}

/** What a filter takes for each type of column. A number for a time is Unix seconds. */
interface Inputs extends Omit<Values, "integer" | "big_integer" | "decimal" | "time"> {
  integer: number | bigint;
  big_integer: bigint | number | `${bigint}`;
  decimal: bigint | number | string;
  time: Date | string | number;
}

type ColumnType = keyof Values;
type Tables = typeof TABLES;
export type TableName = keyof Tables;
type Columns<T extends TableName> = Tables[T]["columns"];
export type Column<T extends TableName> = keyof Columns<T> & string;
type TypeOf<T extends TableName, C extends Column<T>> = Columns<T>[C] extends { type: infer K extends ColumnType } ? K : never;
type ValueOf<T extends TableName, C extends Column<T>> = `${T}.${C}` extends infer N extends keyof JsonColumns
  ? JsonColumns[N]
  : Values[TypeOf<T, C>];
type NullOf<T extends TableName, C extends Column<T>> = Columns<T>[C] extends { nullable: true } ? null : never;
type ColumnOfType<T extends TableName, K> = { [C in Column<T>]: TypeOf<T, C> extends K ? C : never }[Column<T>];
type Ordered<T extends TableName> = ColumnOfType<T, Exclude<ColumnType, "json">>;
type Summable<T extends TableName> = ColumnOfType<T, "integer" | "number" | "big_integer" | "decimal">;
type Comparable<T extends TableName> = ColumnOfType<T, Exclude<ColumnType, "json" | "boolean" | "bytes">>;

/** A row of the table `T`, or only its columns `S`. */
export type Row<T extends TableName, S extends Column<T> = Column<T>> = { [C in S]: ValueOf<T, C> | NullOf<T, C> };
export type Key<T extends TableName> = Row<T, Tables[T]["key"][number] & Column<T>>;

// Queries

type Input<C, K extends ColumnType> = Inputs[K] | (C extends "period" ? `${number}${"s" | "m" | "h" | "d" | "w"}` : never);

interface Operators<V> {
  eq?: V;
  ne?: V;
  gt?: V;
  gte?: V;
  lt?: V;
  lte?: V;
  in?: readonly V[];
  null?: boolean;
}

type Filter<C, K extends ColumnType> = K extends "json"
  ? Pick<Operators<Json>, "eq" | "ne" | "null">
  : K extends "string" | "address" | "pubkey"
    ? string | (Operators<string> & { prefix?: string })
    : Input<C, K> | Operators<Input<C, K>>;

/** A value asks for equality, and `null` for the rows that have none. A row must meet all of it. */
export type Where<T extends TableName> = { [C in Column<T>]?: Filter<C, TypeOf<T, C>> | NullOf<T, C> };
type References<T extends TableName> = Tables[T]["references"];
/** A `-` sorts the greatest first. Nulls come last either way. */
export type Sort<Name extends string> = readonly (Name | `-${Name}`)[];
/** Keeps the compiler from widening a type parameter to fit this use of it. */
type Inferred<X> = [X][X extends unknown ? 0 : never];

interface Filters<T extends TableName> {
  where?: Where<T>;
  /** Filters on the entities that a row refers to. */
  related?: [keyof References<T>] extends [never] ? never : { [R in keyof References<T>]?: Where<References<T>[R] & TableName> };
  signal?: AbortSignal;
}

export interface PageQuery<T extends TableName, S extends Column<T> = Column<T>> extends Filters<T> {
  select?: readonly S[];
  sort?: Sort<Ordered<T>>;
  /** The direction of the key, if there is no `sort`. */
  order?: "asc" | "desc";
  /** The rows in each page, up to 1,000. */
  limit?: number;
  after?: string;
  before?: string;
}

export interface Page<R> {
  data: R[];
  next: string | null;
  previous: string | null;
  /** The table is whole only from the next block on. */
  pruned_through?: number;
  /** The table gets these once its backfill is over. Until then a filter may be slow. */
  pending_indexes?: string[];
}

type SumOf<K> = K extends "number" ? number : K extends "decimal" ? string : bigint;
type Flat<X> = { [K in keyof X]: X[K] };

/** One group of an aggregate. A measure is null if no row has a value for it. */
export type Group<
  T extends TableName,
  G extends Column<T>,
  Sum extends Column<T>,
  Min extends Column<T>,
  Max extends Column<T>,
  Avg extends Column<T>,
  Count extends boolean,
> = Flat<
  Row<T, G> & { [C in Sum as `sum_${C}`]: SumOf<TypeOf<T, C>> | null } & {
    [C in Min as `min_${C}`]: Values[TypeOf<T, C>] | null;
  } & { [C in Max as `max_${C}`]: Values[TypeOf<T, C>] | null } & {
    [C in Avg as `avg_${C}`]: (TypeOf<T, C> extends "number" ? number : string) | null;
  } & (Count extends true ? { count: number } : unknown)
>;

export interface StreamQuery<T extends TableName, S extends Column<T> = Column<T>> extends StreamOptions {
  where?: Where<T>;
  select?: readonly S[];
}

export interface StreamOptions {
  /** The `cursor` of the last change that you have, or `"start"` for every row. The default is the present. */
  after?: string;
  /** Ends the stream, as leaving its loop does. */
  signal?: AbortSignal;
  /** Hears of each failure after which the stream connects again. */
  onRetry?: (error: unknown) => void;
}

export type Change<R, K = never> =
  /** Load the rows that you show, in place of any that you have. All later changes will come. */
  | { type: "load"; reason: "start" | "rebuilt" | "cursor_too_old"; cursor: string }
  | { type: "row"; row: R; cursor: string }
  /** The row is gone or no longer meets the filters. You may never have had it. */
  | ([K] extends [never] ? never : { type: "removed"; key: K; cursor: string })
  /** Rows that you had yet to get are deleted, up to this block. */
  | { type: "pruned"; through: number };

export interface TableClient<T extends TableName> {
  page<S extends Column<T> = Column<T>>(query?: PageQuery<T, S>): Promise<Page<Row<T, S>>>;
  /** That page and each later one, or with `before` each earlier one. */
  pages<S extends Column<T> = Column<T>>(query?: PageQuery<T, S>): AsyncGenerator<Page<Row<T, S>>>;
  /** The rows of that page and of each later one. */
  rows<S extends Column<T> = Column<T>>(query?: Omit<PageQuery<T, S>, "before">): AsyncGenerator<Row<T, S>>;
  aggregate<
    G extends Ordered<T> = never,
    Sum extends Summable<T> = never,
    Min extends Comparable<T> = never,
    Max extends Comparable<T> = never,
    Avg extends Summable<T> = never,
    Count extends boolean = false,
  >(
    query: Filters<T> & {
      group?: readonly G[];
      sum?: readonly Sum[];
      min?: readonly Min[];
      max?: readonly Max[];
      avg?: readonly Avg[];
      count?: Count;
      sort?: Sort<Inferred<keyof Group<T, G, Sum, Min, Max, Avg, Count> & string>>;
      limit?: number;
    },
  ): Promise<Group<T, G, Sum, Min, Max, Avg, Count>[]>;
}

export interface StreamClient<T extends TableName> {
  /** It connects again after any failure but a refusal of the query, and misses no change. */
  stream<S extends Column<T> = Column<T>>(
    query?: StreamQuery<T, S>,
  ): AsyncGenerator<Change<Row<T, S>, Tables[T]["kind"] extends "event" ? never : Key<T>>>;
}

type ActivityTable = (typeof ACTIVITY_TABLES)[number];
export type Activity = { [T in ActivityTable]: { table: T; row: Row<T> } }[ActivityTable];

export interface ActivityQuery {
  address: string;
  table?: readonly ActivityTable[];
  /** The default is newest first. */
  order?: "asc" | "desc";
  limit?: number;
  after?: string;
  signal?: AbortSignal;
}

export interface ActivityClient {
  page(query: ActivityQuery): Promise<Omit<Page<Activity>, "previous">>;
  pages(query: ActivityQuery): AsyncGenerator<Omit<Page<Activity>, "previous">>;
  rows(query: ActivityQuery): AsyncGenerator<Activity>;
  stream(query: Pick<ActivityQuery, "address" | "table"> & StreamOptions): AsyncGenerator<Change<Activity>>;
}

export interface Client {
  tables: { [T in TableName]: TableClient<T> & (Tables[T]["kind"] extends "table" | "view" ? unknown : StreamClient<T>) };
  activity: ActivityClient;
}

export interface ClientOptions {
  /** The server's `--api-token`. */
  token?: string;
  fetch?: typeof fetch;
}

/** The server has refused a request. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.name = "ApiError";
    this.status = status;
  }
}

/** A client of the API at `url`, which may have a path. */
export function createClient(url: string, options: ClientOptions = {}): Client {
  const server = { url: url.trim().replace(/\/+$/, ""), ...options };
  const tables = Object.keys(DESCRIPTIONS).map((name) => [name, tableClient(server, name)]);
  const readActivity = ({ table, row }: Fields): Fields => ({ table, row: readRow(String(table), row as Fields) });
  return { tables: Object.fromEntries(tables), activity: endpoint(server, "/activity", readActivity) } as unknown as Client;
}

// Requests. The types above hold for callers, so from here on a query or a row is any object.

type Fields = Record<string, unknown>;
type Query = Fields & StreamOptions;
type Server = ClientOptions & { url: string };
type AnyPage = Page<Fields>;

const DESCRIPTIONS: Record<string, { columns: Record<string, { type: ColumnType }>; references: Record<string, string> }> = TABLES;

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 10_000;
/** The server sends something every 15 seconds, so a connection that is silent for longer is dead. */
const LONGEST_SILENCE_MS = 45_000;

function tableClient(server: Server, table: string) {
  const path = `/tables/${table}`;
  return {
    ...endpoint(server, path, (row) => readRow(table, row), table),
    async aggregate(query: Query): Promise<Fields[]> {
      const response = await get(server, `${path}/aggregate`, writeQuery(query, table), query.signal);
      const { data } = (await response.json()) as AnyPage;
      return data.map((group) => readGroup(table, query, group));
    },
  };
}

function endpoint(server: Server, path: string, read: (row: Fields) => Fields, table = "") {
  async function page(query: Query = {}): Promise<AnyPage> {
    const response = await get(server, path, writeQuery(query, table), query.signal);
    const reply = (await response.json()) as AnyPage;
    return { ...reply, data: reply.data.map(read) };
  }

  async function* pages(query: Query = {}): AsyncGenerator<AnyPage> {
    const goesBack = query["before"] !== undefined;
    for (let current = query; ; ) {
      const reply = await page(current);
      yield reply;
      const cursor = goesBack ? reply.previous : reply.next;
      if (cursor === null) return;
      current = { ...query, [goesBack ? "before" : "after"]: cursor };
    }
  }

  async function* rows(query: Query = {}): AsyncGenerator<Fields> {
    for await (const { data } of pages(query)) yield* data;
  }

  async function* stream(query: Query = {}): AsyncGenerator<Change<Fields, Fields>> {
    const parameters = writeQuery(query, table);
    for await (const { id: cursor, event, data } of follow(server, `${path}/stream`, parameters, query)) {
      const body = JSON.parse(data ?? "{}") as Fields;
      if (data === undefined) yield { type: "load", reason: "start", cursor };
      else if (event === undefined) yield { type: "row", row: read(body), cursor };
      else if (event === "removed") yield { type: "removed", key: read(body), cursor };
      else if (event === "reload") yield { type: "load", reason: body["reason"] as "rebuilt", cursor };
      else if (event === "pruned") yield { type: "pruned", through: Number(body["pruned_through"]) };
    }
  }

  return { page, pages, rows, stream };
}

async function get(server: Server, path: string, parameters: URLSearchParams, signal?: AbortSignal): Promise<Response> {
  // `fetch` sends each character of a header as one byte, and the server reads UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(server.token));
  const headers: Record<string, string> = server.token === undefined ? {} : { Authorization: `Bearer ${token}` };
  const send = server.fetch ?? fetch;
  const response = await send(`${server.url}${path}?${parameters}`, { headers, signal: signal ?? null });
  if (response.ok) return response;
  // A proxy in between may answer with a page of its own.
  const refusal = (await response.json().catch(() => null)) as { error?: string } | null;
  throw new ApiError(response.status, refusal?.error ?? `${path} answered ${response.status}`);
}

function writeQuery(query: Query, table: string): URLSearchParams {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || name === "signal" || name === "onRetry") continue;
    if (name === "where") {
      writeFilters(parameters, table, "", value as Fields);
    } else if (name === "related") {
      for (const [reference, where] of Object.entries(value as Record<string, Fields | undefined>)) {
        writeFilters(parameters, DESCRIPTIONS[table]?.references[reference] ?? "", `${reference}.`, where ?? {});
      }
    } else if (!Array.isArray(value) || value.length > 0) {
      parameters.set(name, String(value));
    }
  }
  return parameters;
}

function writeFilters(parameters: URLSearchParams, table: string, prefix: string, where: Fields): void {
  for (const [column, filter] of Object.entries(where)) {
    const type = typeOf(table, column);
    const hasOperators = typeof filter === "object" && !(filter instanceof Date);
    const operators = filter === null ? { null: true } : hasOperators ? filter : { eq: filter };
    for (const [operator, value] of Object.entries(operators as Fields)) {
      if (value === undefined) continue;
      // As JSON, a list can hold values that have commas.
      const text = operator === "in" ? JSON.stringify((value as unknown[]).map((item) => writeValue(type, item))) : writeValue(type, value);
      parameters.append(`${prefix}${column}.${operator}`, text);
    }
  }
}

function writeValue(type: ColumnType | undefined, value: unknown): string {
  if (type === "json") return JSON.stringify(value);
  if (value instanceof Date) return value.toISOString();
  if (type !== "number" && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new RangeError(`${value} may have lost digits; write it as a bigint`);
  }
  return String(value);
}

function typeOf(table: string, column: string): ColumnType | undefined {
  return DESCRIPTIONS[table]?.columns[column]?.type;
}

function readRow(table: string, row: Fields): Fields {
  return withBigInts(row, (column) => typeOf(table, column) === "big_integer");
}

function readGroup(table: string, query: Query, group: Fields): Fields {
  const wide = (parameter: string, prefix: string, types: ColumnType[]): string[] =>
    ((query[parameter] ?? []) as string[])
      .filter((column) => types.some((type) => type === typeOf(table, column)))
      .map((column) => prefix + column);
  const names = [
    ...wide("group", "", ["big_integer"]),
    ...wide("sum", "sum_", ["big_integer", "integer"]),
    ...wide("min", "min_", ["big_integer"]),
    ...wide("max", "max_", ["big_integer"]),
  ];
  return withBigInts(group, (name) => names.includes(name));
}

function withBigInts(fields: Fields, isWide: (name: string) => boolean): Fields {
  const convert = ([name, value]: [string, unknown]): [string, unknown] => [
    name,
    typeof value === "string" && isWide(name) ? BigInt(value) : value,
  ];
  return Object.fromEntries(Object.entries(fields).map(convert));
}

// Server-sent events. `EventSource` is not in Node, and cannot send a token.

interface Frame {
  id: string;
  event: string | undefined;
  data: string | undefined;
}

/** The frames of a stream, over as many connections as it takes. */
async function* follow(server: Server, path: string, parameters: URLSearchParams, options: StreamOptions): AsyncGenerator<Frame> {
  const { signal, onRetry } = options;
  let delay = FIRST_RETRY_MS;
  while (!signal?.aborted) {
    const connection = new AbortController();
    const close = (): void => connection.abort();
    signal?.addEventListener("abort", close);
    try {
      const response = await within(LONGEST_SILENCE_MS, close, get(server, path, parameters, connection.signal));
      for await (const frame of readFrames(response, close)) {
        if (signal?.aborted) return;
        if (frame.id !== "") parameters.set("after", frame.id);
        delay = FIRST_RETRY_MS;
        yield frame;
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (error instanceof ApiError && error.status < 500 && error.status !== 429) throw error;
      onRetry?.(error);
    } finally {
      signal?.removeEventListener("abort", close);
      close();
    }
    // The chance keeps all clients from coming back at once.
    await sleep(delay * (0.5 + Math.random() / 2), signal);
    delay = Math.min(2 * delay, LONGEST_RETRY_MS);
  }
}

async function* readFrames(response: Response, close: () => void): AsyncGenerator<Frame> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let unread = "";
  while (reader !== undefined) {
    const chunk = await within(LONGEST_SILENCE_MS, close, reader.read());
    if (chunk.done) return;
    const texts = (unread + decoder.decode(chunk.value, { stream: true })).split("\n\n");
    unread = texts.pop() ?? "";
    for (const text of texts) {
      const lines = text.split("\n");
      const field = (name: string): string | undefined => lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
      const frame = { id: field("id") ?? "", event: field("event"), data: field("data") };
      if (frame.id !== "" || frame.data !== undefined) yield frame;
    }
  }
}

/** The outcome of `promise`. If that takes too long, `giveUp` is called, and must make it fail. */
async function within<V>(milliseconds: number, giveUp: () => void, promise: Promise<V>): Promise<V> {
  const timer = setTimeout(giveUp, milliseconds);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
  }
}

function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
