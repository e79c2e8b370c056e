import type { Status } from "./api";
import { setZones } from "./format";
import { Refused, Unavailable } from "./source";

const POLL_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 4000;
/** For a report, while the short answers still come. */
const LOADING_MILLISECONDS = 10_000;
/** Beyond two intervals, for a slow scheduler. */
const LATE_SECONDS = 25;

/** Why what the page shows is not current. */
export type Loss =
  | { kind: "refused" }
  | { kind: "silent" }
  /** The server answers, and has no news of its own. */
  | { kind: "stuck"; sentence: string };

/** A view that is kept up to date. */
export interface Follower {
  status(): Promise<Status>;
  /** Fetches and shows that version. */
  load(status: Status): Promise<void>;
  /** Called at every answer, once something is shown. */
  current(status: Status): void;
  /** `heardTime` is null if nothing has been shown. */
  lost(loss: Loss, heardTime: number | null): void;
}

/** Asks for news every second, and says so when there is none. Slow data never holds up that question. */
export class Connection {
  private shownVersion: number | null = null;
  private heardTime: number | null = null;
  private loadingSince: number | null = null;
  private isLost = false;
  private isOver = false;
  private watchdog = 0;

  constructor(private readonly follower: Follower) {
    // A hidden tab asks nothing, so what it shows when it comes back may be old.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) return clearTimeout(this.watchdog);
      if (this.heardTime !== null && Date.now() - this.heardTime * 1000 > PATIENCE_MILLISECONDS)
        this.lose({ kind: "silent" });
      this.expectNews();
    });
    void this.follow();
  }

  /** For a last version that came another way. */
  end(): void {
    this.isOver = true;
    clearTimeout(this.watchdog);
  }

  private async follow(): Promise<void> {
    for (;;) {
      if (this.isOver) return;
      // One that has stalled must not keep the next from being asked.
      if (!document.hidden || this.heardTime === null) void this.ask();
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS * (this.isLost ? 2 : 1)));
    }
  }

  private async ask(): Promise<void> {
    try {
      const status = await this.follower.status();
      if (this.isOver) return;
      setZones(status.zones);
      if (!this.isLost) this.expectNews();
      await this.catchUp(status);
    } catch (error) {
      if (error instanceof Refused) this.lose({ kind: "refused" });
      else if (error instanceof Unavailable) this.lose({ kind: "stuck", sentence: error.message });
      else if (this.heardTime === null) this.lose({ kind: "silent" });
    }
  }

  private async catchUp(status: Status): Promise<void> {
    const isOld = !status.final && status.age_seconds > 2 * status.interval_seconds + LATE_SECONDS;
    if (isOld && this.heardTime !== null)
      return this.lose({ kind: "stuck", sentence: status.problem || "jobperf is waiting for the scheduler." });
    if (this.loadingSince !== null) {
      const isSlow = this.heardTime !== null && Date.now() - this.loadingSince > LOADING_MILLISECONDS;
      return isSlow ? this.lose({ kind: "silent" }) : undefined;
    }
    if (status.version !== this.shownVersion) {
      this.loadingSince = Date.now();
      try {
        await this.follower.load(status);
      } catch (error) {
        this.lose({ kind: "silent" });
        throw error;
      } finally {
        this.loadingSince = null;
      }
      if (this.isOver) return;
      this.shownVersion = status.version;
    }
    this.isLost = false;
    this.heardTime = Date.now() / 1000 - (isOld ? status.age_seconds : 0);
    this.follower.current(status);
    if (status.final) this.end();
    else if (isOld) await this.catchUp(status);
    else this.expectNews();
  }

  private expectNews(): void {
    clearTimeout(this.watchdog);
    if (this.isOver || document.hidden || this.heardTime === null) return;
    this.watchdog = setTimeout(() => this.lose({ kind: "silent" }), PATIENCE_MILLISECONDS);
  }

  private lose(loss: Loss): void {
    if (this.isOver) return;
    clearTimeout(this.watchdog);
    this.isLost = true;
    this.shownVersion = null; // another server counts from 1 again
    this.follower.lost(loss, this.heardTime);
  }
}
