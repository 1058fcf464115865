import '../store/tables.ts';

declare module '../store/tables.ts' {
  interface StateTables {
    secrets: {
      org: string;
      uid: string;
      generation: number;
      key_id: string;
      wrapped_key: Uint8Array;
      ciphertext: Uint8Array;
    };
  }
}
