// The shapes that the scripts in assets share. Check them with: npx -p typescript tsc -p web/dashboard/jsconfig.json

type Child = Node | string | false | null | undefined | Child[];
type Query = Record<string, string>;

/** A page of the dashboard. Its signal aborts when the user leaves it. */
type View = (query: Query, signal: AbortSignal) => Child;

interface Page<T> { items: T[]; total: number; limit: number; offset: number }
interface Column<T> { title: string; kind: string; cell: (item: T) => Child }

interface Health { model: string; ollama?: string; problem?: string; version: string; tenant?: string }
interface Load {
  calls: Record<string, number>;
  deliveries: Record<string, number>;
  speed?: { model: string; tokens_per_second: number; prompt_ms: number };
}
interface Tally { calls: number; failed: number; median_ms: number; p95_ms: number }
interface Activity { from: string; step_ms: number; steps: Tally[]; total: Tally; counted_from?: string }

interface Agent { id: string; name: string }
interface Webhook {
  id: string; name: string; agent_id: string; secret_prefix: string; mode: string; revoked: boolean;
  require_hmac: boolean; rate_limit_per_min: number; template?: string; callback_url?: string; last_used_at?: string;
}
interface IssuedWebhook extends Webhook { secret: string; hmac_signing_key: string; standard_webhooks_secret: string }

interface Usage { prompt_tokens: number; completion_tokens: number }
interface CallRow {
  id: string; source: string; entrance: string; mode: string; status: string; delivery_status?: string; preview: string;
  created_at: string; started_at?: string; completed_at?: string; duration_ms: number;
}
interface Call extends CallRow {
  input: { role: string; content: string }[]; steps: Step[]; output: string; error?: string; finish_reason?: string;
  model?: string; usage: Usage; task_id?: string; idempotency_key?: string; request_payload: string;
  deliveries: (Delivery & { history: Attempt[] })[];
}
interface Outcome { call_id: string; status: string; error: string; finish_reason?: string; usage: Usage }
interface Step {
  kind: string; subagent?: number; content?: string; failed?: boolean; fault?: string; outcome_unknown?: boolean;
  calls?: { name: string }[]; tool?: string; arguments?: unknown; duration_ns?: number;
}
interface Delivery {
  id: string; call_id: string; receiver: string; status: string; attempts: number; last_error?: string;
  created_at: string; next_attempt_at?: string; escalation?: { reason: string; notes?: string };
}
interface Attempt { number: number; at: string; duration_ms: number; status_code?: number; error?: string }
