import { render } from "preact";
import { Dialog } from "../ui/dialog";

/** Asks before shared text fetches from other hosts. True when there are none, or the viewer agrees. */
export function confirmHosts(hosts: string[]): Promise<boolean> {
  if (hosts.length === 0) return Promise.resolve(true);
  const holder = document.createElement("div");
  (document.querySelector(".dl-root") ?? document.body).append(holder);
  return new Promise((resolve) => {
    const answer = (agreed: boolean) => {
      render(null, holder);
      holder.remove();
      resolve(agreed);
    };
    render(
      <Dialog title="Fetch from other hosts?" onClose={() => answer(false)}>
        <p>This link carries a script that someone else may have written. Running it sends requests to:</p>
        <ul>
          {hosts.map((host) => (
            <li key={host}>{host === "*" ? "an address that the script computes" : host}</li>
          ))}
        </ul>
        <p class="dl-muted">A request can carry anything that this site lets you see.</p>
        <div class="dl-actions">
          <button type="button" class="dl-button" onClick={() => answer(false)}>
            Do not run
          </button>
          <button type="button" class="dl-button dl-primary" onClick={() => answer(true)}>
            Allow and run
          </button>
        </div>
      </Dialog>,
      holder,
    );
  });
}
