/** The hybrid server, seen from the browser. Nothing that it sends is stored. */

import { viewOf } from "../bytes";
import { DashlakeError } from "../errors";
import { isTransient } from "../files/retry";
import type { ServerRequest } from "../generated/ports";
import type { Json } from "../generated/protocol";
import type { Headers } from "../messages";

interface Refusal {
  message: string;
  hint?: string;
  expired?: boolean;
}

const unavailable = (message: string, hint?: string) =>
  new DashlakeError(message, { name: "ServerUnavailable", hint });
const signIn = () => unavailable("Sign in again", "Your session with the server has ended. Reload the page.");

export class Server {
  private user: string | undefined;
  private isExpired = false;
  private needsCookies = false;

  constructor(
    private readonly url: string,
    private readonly headers: () => Promise<Headers>,
    private readonly userChanged: () => void,
    private readonly expired: (message: string) => void,
  ) {}

  async health(signal: AbortSignal): Promise<Json> {
    const body = await this.request("api/health", {}, signal);
    try {
      return JSON.parse(new TextDecoder().decode(body));
    } catch {
      throw unavailable(`${this.url} is not a dashlake server`);
    }
  }

  /** The answer as an Arrow IPC stream. */
  async query(request: ServerRequest, signal: AbortSignal): Promise<Uint8Array> {
    const init = {
      method: "POST",
      body: JSON.stringify(request),
      headers: { "content-type": "application/json" },
    };
    const arrow = await this.request("api/query", init, signal);
    // The status was sent before the rows, so only the end marker shows that all of them came.
    const whole = arrow.length >= 8 && viewOf(arrow).getBigUint64(arrow.length - 8, true) === 0xffffffffn;
    if (!whole) throw unavailable("The server's answer broke off");
    return arrow;
  }

  private async request(route: string, init: RequestInit, signal: AbortSignal): Promise<Uint8Array> {
    const headers = { ...(await this.headers()), ...init.headers };
    let response: Response;
    let body: Uint8Array;
    try {
      response = await this.fetch(route, { ...init, headers, signal, cache: "no-store" });
      body = new Uint8Array(await response.arrayBuffer());
    } catch {
      signal.throwIfAborted();
      throw await this.whyUnreachable(signal);
    }
    if (response.redirected && response.headers.get("content-type")?.includes("text/html")) throw signIn();
    const refusal = response.ok ? undefined : readRefusal(body);
    const user = response.headers.get("x-dashlake-user");
    // `api/health` answers an expired token too, without naming a user. That does not end the expiry.
    if (!response.ok || user !== null) this.checkExpiry(refusal);
    this.checkUser(user);
    if (response.ok) return body;
    if (!refusal) throw unavailable(`The server at ${this.url} answered ${response.status}`);
    const { message, hint } = refusal;
    const mayPass = isTransient(response) && response.status !== 500;
    throw mayPass ? unavailable(message, hint) : new DashlakeError(message, { hint });
  }

  /** A sign-on proxy on another origin needs its cookie, but a host that allows every origin forbids that. */
  private async fetch(route: string, init: RequestInit): Promise<Response> {
    const attempt = (credentials: RequestCredentials) => fetch(this.url + route, { ...init, credentials });
    if (this.needsCookies) return attempt("include");
    const plain = attempt("same-origin");
    if (!this.isForeign || new Headers(init.headers).has("authorization")) return plain;
    const answer = await plain.catch(() => undefined);
    if (answer && !answer.redirected && ![401, 403].includes(answer.status)) return answer;
    const withCookies = await attempt("include").catch(() => undefined);
    this.needsCookies = withCookies?.ok ?? false;
    return withCookies ?? plain;
  }

  /** A sign-on proxy redirects to a page that scripts may not read, which `fetch` reports like no answer. */
  private async whyUnreachable(signal: AbortSignal): Promise<DashlakeError> {
    const init = { credentials: "include", redirect: "manual", cache: "no-store", signal } as const;
    const probe = await fetch(`${this.url}api/health`, init).catch(() => undefined);
    signal.throwIfAborted();
    if (probe?.type === "opaqueredirect") return signIn();
    const hint = `Sign in again, if it has a sign-on. It must also allow the origin ${self.origin} (CORS).`;
    return unavailable(`The server at ${this.url} cannot be reached`, this.isForeign ? hint : undefined);
  }

  private get isForeign(): boolean {
    return new URL(this.url).origin !== self.origin;
  }

  /** An expired token names no user, but it is no other user either. A later try asks for the headers again. */
  private checkExpiry(refusal?: Refusal): void {
    const wasExpired = this.isExpired;
    this.isExpired = refusal?.expired === true;
    if (!refusal?.expired) return;
    if (!wasExpired) this.expired(refusal.message);
    throw unavailable(refusal.message, "Sign in again.");
  }

  private checkUser(user: string | null): void {
    this.user ??= user ?? undefined;
    if (user === null || user === this.user) return;
    this.userChanged();
    throw unavailable("The user changed while this was under way");
  }
}

/** Undefined where the answer came from a proxy or a static host, and not from our server. */
function readRefusal(body: Uint8Array): Refusal | undefined {
  try {
    const refusal = JSON.parse(new TextDecoder().decode(body));
    return typeof refusal.message === "string" ? refusal : undefined;
  } catch {
    return undefined;
  }
}
