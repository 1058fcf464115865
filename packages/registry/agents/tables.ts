export {};

declare module '../store/tables.ts' {
  interface StateTables {
    /** One row for each cluster that is reached through agents. */
    agents: {
      uid: string;
      /** Until then, one agent that names another cluster is believed, as `force` asks. */
      forced_until: Date | null;
      /** Of the agent that last joined or left. Null until one has joined. */
      version: string | null;
      /** When a tunnel last closed. */
      left_at: Date | null;
    };
    agent_tokens: { uid: string; generation: number; hash: string };
    /** The lease of each process that takes agents. */
    api_replicas: {
      id: string;
      url: string;
      expires: Date;
      /** When it last may have kept agents out. */
      impaired: Date | null;
    };
    /** A tunnel counts while its token exists and its replica's lease lasts. */
    agent_tunnels: {
      replica: string;
      number: number;
      uid: string;
      /** Of its token. */
      generation: number;
      version: string;
      /** Whether its agent has said which cluster it is in. */
      identified: boolean;
      since: Date;
    };
  }
}
