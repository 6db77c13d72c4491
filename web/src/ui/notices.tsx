import { signal } from "@preact/signals";
import { messageOf } from "./errors";
import { IconButton } from "./icon";

const BRIEF_MS = 2500;

interface Notice {
  message: string;
  tone?: "error";
  action?: { label: string; run: () => void };
}

/** Messages about the page as a whole. Each text is shown once. */
export class Notices {
  readonly shown = signal<Notice[]>([]);

  add(notice: Notice): void {
    if (!this.shown.value.some(({ message }) => message === notice.message)) {
      this.shown.value = [...this.shown.value, notice];
    }
  }

  brief(message: string): void {
    this.add({ message });
    setTimeout(() => this.dismiss(message), BRIEF_MS);
  }

  readonly fail = (error: unknown): void => this.add({ message: messageOf(error), tone: "error" });

  dismiss(message: string): void {
    this.shown.value = this.shown.value.filter((notice) => notice.message !== message);
  }
}

export function NoticeList({ notices }: { notices: Notices }) {
  return (
    <div class="dl-notices" role="status">
      {notices.shown.value.map(({ message, tone, action }) => (
        <div key={message} class="dl-notice" data-tone={tone}>
          <p>{message}</p>
          {action && (
            <button type="button" class="dl-button dl-primary" onClick={action.run}>
              {action.label}
            </button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={() => notices.dismiss(message)} />
        </div>
      ))}
    </div>
  );
}
