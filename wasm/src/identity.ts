import type { Headers } from "./messages";

const JWT = /\beyJ[\w-]*\.([\w-]+)\.[\w-]*/g;
const RENEWED_CLAIMS = new Set(["exp", "iat", "nbf", "jti"]);

function lastingClaims(token: string, payload: string): string {
  try {
    const claims = JSON.parse(atob(payload.replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify(Object.entries(claims).filter(([name]) => !RENEWED_CLAIMS.has(name)));
  } catch {
    return token;
  }
}

/** Text that changes when the headers may stand for another user, but not when a JWT is only renewed. */
export function identityOf(headers: Headers): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name.toLowerCase()}: ${value}`);
  return lines.sort().join("\n").replace(JWT, lastingClaims);
}
