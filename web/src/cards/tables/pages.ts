import type { Json, Rows, Window } from "../card";

const PAGE_ROWS = 200;
const KEPT_PAGES = 50;

/** The rows of one sort order and search, fetched as they come into view and one request at a time. */
export class Pages {
  error?: Error;
  private readonly pages = new Map<number, Json[][]>();
  private wanted: number[] = [];
  private loading?: Promise<void>;

  constructor(
    private readonly fetchRows: (window: Window) => Promise<Rows>,
    private readonly arrangement: Pick<Window, "sort" | "search">,
    private readonly loaded: () => void,
    /** Unknown until the first page of a search arrives. */
    public total: number | undefined,
    private readonly firstRows: Json[][] = [],
  ) {}

  row(index: number): Json[] | undefined {
    return this.firstRows[index] ?? this.pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS];
  }

  /** Rows that were scrolled past before their turn came are never asked for. */
  want(first: number, end: number): void {
    const covered = this.total !== undefined && end <= this.firstRows.length;
    this.wanted = covered ? [] : [first, Math.max(first, end - 1)].map((row) => Math.floor(row / PAGE_ROWS));
    if (!this.loading && this.next() !== undefined) this.loading = this.load();
  }

  /** The loaded rows of the pages that these rows are on. */
  around(first: number, end: number): Json[][] {
    const rows = [];
    const last = Math.max(Math.ceil(end / PAGE_ROWS), 1) * PAGE_ROWS;
    for (let index = first - (first % PAGE_ROWS); index < last; index++) {
      const row = this.row(index);
      if (row) rows.push(row);
    }
    return rows;
  }

  async idle(): Promise<void> {
    while (this.loading) await this.loading;
  }

  abandon(): void {
    this.wanted = [];
  }

  private next(): number | undefined {
    return this.error ? undefined : this.wanted.find((page) => !this.pages.has(page));
  }

  private async load(): Promise<void> {
    for (let page = this.next(); page !== undefined; page = this.next()) {
      try {
        const window = { offset: page * PAGE_ROWS, limit: PAGE_ROWS, ...this.arrangement };
        const { result, totalRows } = await Promise.resolve().then(() => this.fetchRows(window));
        this.total = totalRows;
        this.pages.set(page, result.rows);
        if (this.pages.size > KEPT_PAGES) this.pages.delete(this.pages.keys().next().value!);
      } catch (error) {
        this.error = error instanceof Error ? error : new Error(String(error));
      }
      this.loaded();
    }
    this.loading = undefined;
  }
}
