import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import * as value from './setting-values.ts';

export const serverRoles = ['api', 'prober', 'notifier', 'bridge'] as const;

/**
 * The number of shards, into which clusters fall by uid. Stored rows name their shard, so it must
 * never change.
 */
export const SHARD_COUNT = 24;

export interface SettingDefinition {
  variable: string;
  about: string;
  schema: z.ZodType;
  default?: string;
  /** A secret may also be read from a file. */
  secret?: true;
}

export const settingDefinitions = {
  roles: {
    variable: 'ROLLCALL_ROLES',
    about: 'The roles that this process runs',
    schema: value.list(z.enum(serverRoles, `roles among ${serverRoles.join(', ')}`)),
    default: serverRoles.join(','),
  },
  host: {
    variable: 'ROLLCALL_HOST',
    about: 'The address to listen on; :: is every address, in IPv6 and IPv4',
    schema: z.union([z.ipv6(), z.hostname()], 'an IP address or a host name'),
    default: '127.0.0.1',
  },
  port: {
    variable: 'ROLLCALL_PORT',
    about: 'The HTTP port; 0 picks a free one',
    schema: value.integer(0, 65_535),
    default: '7480',
  },
  tlsPort: {
    variable: 'ROLLCALL_TLS_PORT',
    about: 'The port of the same API over TLS; by default 7443, or a free one if that is taken',
    schema: value.integer(0, 65_535).optional(),
  },
  tlsCert: {
    variable: 'ROLLCALL_TLS_CERT',
    about:
      "The certificate chain for TLS, in PEM or as a path; by default issued by Rollcall's own CA",
    schema: z.string().optional(),
    secret: true,
  },
  tlsKey: {
    variable: 'ROLLCALL_TLS_KEY',
    about: 'The key of that certificate, in PEM or as a path',
    schema: z.string().optional(),
    secret: true,
  },
  tlsCa: {
    variable: 'ROLLCALL_TLS_CA',
    about:
      "The CA for kubeconfigs, in PEM or as a path, or system for none; by default Rollcall's own, or the root in ROLLCALL_TLS_CERT",
    schema: z.string().optional(),
  },
  publicUrl: {
    variable: 'ROLLCALL_PUBLIC_URL',
    about:
      'Where clients reach Rollcall, for kubeconfigs and links in alerts; by default from the host and the TLS port',
    schema: value
      .url('https', 'http')
      .transform((url) => url.replace(/\/+$/, ''))
      .optional(),
  },
  peerUrl: {
    variable: 'ROLLCALL_PEER_URL',
    about:
      "Where Rollcall's other processes reach this API replica, and through it its agents; by default from its own address and the HTTP port",
    schema: value.url('http', 'https').optional(),
  },
  dataDir: {
    variable: 'ROLLCALL_DATA_DIR',
    about: 'The folder of the embedded database and its generated token and key',
    schema: z.string().transform((path) => resolve(path.replace(/^~(?=$|\/)/, homedir()))),
    default: '~/.rollcall',
  },
  databaseUrl: {
    variable: 'DATABASE_URL',
    about:
      'PostgreSQL 15 or later, with sslmode as psql reads it; without it the database is embedded',
    schema: value.url('postgres', 'postgresql').optional(),
    secret: true,
  },
  redisUrl: {
    variable: 'REDIS_URL',
    about: 'Redis for the job queue; without it the queue is in the database',
    schema: value.url('redis', 'rediss').optional(),
    secret: true,
  },
  rootToken: {
    variable: 'ROLLCALL_ROOT_TOKEN',
    about: 'The token of the operator, who is also admin of org default; generated when embedded',
    schema: z
      .string()
      .regex(/^[!-~]{16,}$/, '16 or more characters with no space; try `openssl rand -hex 32`')
      .optional(),
    secret: true,
  },
  sealKeys: {
    variable: 'ROLLCALL_SEAL_KEYS',
    about:
      'Comma-separated 32-byte keys in base64, of which the first seals; generated when embedded',
    schema: value.list(value.sealKey).optional(),
    secret: true,
  },
  allowedCidrs: {
    variable: 'ROLLCALL_ALLOWED_CIDRS',
    about:
      'Non-public ranges that may be dialled, or none; ' +
      'when embedded on loopback, loopback and private ranges by default',
    schema: z
      .string()
      .transform((text) => (text === 'none' ? null : text))
      .pipe(value.list(value.cidr).nullable())
      .transform((ranges) => ranges ?? [])
      .optional(),
  },
  allowInsecureTls: {
    variable: 'ROLLCALL_ALLOW_INSECURE_TLS',
    about: 'Accept kubeconfigs with insecure-skip-tls-verify',
    schema: value.boolean,
    default: 'false',
  },
  providerFile: {
    variable: 'ROLLCALL_PROVIDER_FILE',
    about: 'A JSON or YAML file of credential providers',
    schema: z.string().optional(),
  },
  cloudListInterval: {
    variable: 'ROLLCALL_CLOUD_LIST_INTERVAL',
    about: "The time between two listings of a cloud account's clusters",
    schema: value.duration('100ms', '1d'),
    default: '1m',
  },
  sourceAlertAfter: {
    variable: 'ROLLCALL_SOURCE_ALERT_AFTER',
    about: 'How long an import source fails before that is an alert',
    schema: value.duration('1s', '7d'),
    default: '5m',
  },
  serviceAccountDir: {
    variable: 'ROLLCALL_SERVICE_ACCOUNT_DIR',
    about: "The folder of the pod's token and CA, for inCluster",
    schema: z.string(),
    default: '/var/run/secrets/kubernetes.io/serviceaccount',
  },
  probeInterval: {
    variable: 'ROLLCALL_PROBE_INTERVAL',
    about: 'The time between rounds, for clusters that set none',
    schema: value.duration('100ms', '1h'),
    default: '5s',
  },
  probeTimeout: {
    variable: 'ROLLCALL_PROBE_TIMEOUT',
    about: 'The deadline of each step of a round, for clusters that set none',
    schema: value.duration('100ms', '1m'),
    default: '5s',
  },
  staleAfter: {
    variable: 'ROLLCALL_STALE_AFTER',
    about: 'The least time without a heartbeat before Ready becomes Unknown',
    schema: value.duration('100ms', '1h'),
    default: '30s',
  },
  inventoryInterval: {
    variable: 'ROLLCALL_INVENTORY_INTERVAL',
    about: 'The time between counts of nodes and GPUs',
    schema: value.duration('100ms', '7d'),
    default: '10m',
  },
  checkInterval: {
    variable: 'ROLLCALL_CHECK_INTERVAL',
    about: "The time between two looks of a cluster's checks",
    schema: value.duration('100ms', '1d'),
    default: '1m',
  },
  checkConfirmAfter: {
    variable: 'ROLLCALL_CHECK_CONFIRM_AFTER',
    about: 'The time from a look that finds a fault to the look that confirms it',
    schema: value.duration('100ms', '1h'),
    default: '20s',
  },
  endOfLifeFile: {
    variable: 'ROLLCALL_END_OF_LIFE_FILE',
    about: 'A JSON or YAML file of the dates on which Kubernetes versions lose support',
    schema: z.string().optional(),
  },
  heartbeatRetention: {
    variable: 'ROLLCALL_HEARTBEAT_RETENTION',
    about: 'How long single rounds are kept',
    schema: value.duration('1s', '30d'),
    default: '1h',
  },
  canaryUrls: {
    variable: 'ROLLCALL_CANARY_URLS',
    about: 'Comma-separated URLs; while none of them answers, failures are Unknown and not False',
    schema: value.list(value.url('https', 'http')).optional(),
  },
  alertResendInterval: {
    variable: 'ROLLCALL_ALERT_RESEND_INTERVAL',
    about: 'How often firing alerts go to Alertmanager again, and watchdogs are sent',
    schema: value.duration('1s', '1h'),
    default: '1m',
  },
  deliveryRetention: {
    variable: 'ROLLCALL_DELIVERY_RETENTION',
    about: 'How long finished deliveries are listed',
    schema: value.duration('1s', '365d'),
    default: '7d',
  },
  receiverProxyUrl: {
    variable: 'ROLLCALL_RECEIVER_PROXY_URL',
    about: 'An http, https or socks5 proxy through which alerts reach their receivers',
    schema: value.url('http', 'https', 'socks5').optional(),
    secret: true,
  },
  receiverProxyBypass: {
    variable: 'ROLLCALL_RECEIVER_PROXY_BYPASS',
    about: 'Comma-separated domains and ranges of receivers that are dialled without that proxy',
    schema: value.list(value.domainOrRange).optional(),
  },
  receiverProxyDomains: {
    variable: 'ROLLCALL_RECEIVER_PROXY_DOMAINS',
    about:
      'Comma-separated domains that the proxy is trusted to resolve; for others it is given the address',
    schema: value.list(value.domain).optional(),
  },
  location: {
    variable: 'ROLLCALL_LOCATION',
    about:
      'Where this prober runs, such as eu-west. It asks for second opinions in another location',
    schema: value.word,
    default: 'default',
  },
  partitionCount: {
    variable: 'ROLLCALL_PARTITION_COUNT',
    about: 'The number of partitions that ROLLCALL_PARTITIONS picks from; the same on every prober',
    schema: value.integer(1, SHARD_COUNT),
    default: '1',
  },
  partitions: {
    variable: 'ROLLCALL_PARTITIONS',
    about:
      'The partitions that this prober serves, counted from 0. Without it, probers share the fleet by themselves',
    schema: value.list(value.integer(0, SHARD_COUNT - 1)).optional(),
  },
  rateLimit: {
    variable: 'ROLLCALL_RATE_LIMIT',
    about: 'Requests a second per token and replica; 0 turns the limit off',
    schema: value.integer(0, 1_000_000),
    default: '500',
  },
  maxGatewayStreams: {
    variable: 'ROLLCALL_MAX_GATEWAY_STREAMS',
    about:
      'Gateway requests that one org may have open on each replica, watches and exec sessions included',
    schema: value.integer(1, 1_000_000),
    default: '10000',
  },
  oidcIssuer: {
    variable: 'ROLLCALL_OIDC_ISSUER',
    about: 'The issuer whose OIDC tokens are accepted beside API tokens',
    schema: value.url('https', 'http').optional(),
  },
  oidcAudience: {
    variable: 'ROLLCALL_OIDC_AUDIENCE',
    about: 'The audience that an OIDC token must name',
    schema: z.string().optional(),
  },
  oidcClaim: {
    variable: 'ROLLCALL_OIDC_CLAIM',
    about:
      'The claim, a string or a list of strings, whose values the mapping and the groups of grants name',
    schema: z.string(),
    default: 'groups',
  },
  oidcMapping: {
    variable: 'ROLLCALL_OIDC_MAPPING',
    about:
      'Comma-separated value=org:role[:gateway] entries; the first whose value the claim holds decides, and the value * is anyone',
    schema: value.list(value.claimMapping).optional(),
  },
  oidcUsernameClaim: {
    variable: 'ROLLCALL_OIDC_USERNAME_CLAIM',
    about: 'The claim that names a person, in grants, in the log and on clusters that impersonate',
    schema: z.string(),
    default: 'sub',
  },
  oidcClientId: {
    variable: 'ROLLCALL_OIDC_CLIENT_ID',
    about: 'The client that signs people in, if it is not the audience',
    schema: z.string().optional(),
  },
  oidcClientSecret: {
    variable: 'ROLLCALL_OIDC_CLIENT_SECRET',
    about: "That client's secret, if it is a confidential one",
    schema: z.string().optional(),
    secret: true,
  },
  oidcScopes: {
    variable: 'ROLLCALL_OIDC_SCOPES',
    about:
      'The scopes to ask for beside openid, separated by spaces or commas; by default, those of profile, email, groups and offline_access that the issuer lists',
    schema: z
      .string()
      .transform((text) => text.split(/[\s,]+/).filter(Boolean))
      .optional(),
  },
  logLevel: {
    variable: 'ROLLCALL_LOG_LEVEL',
    about: 'debug, info, warn or error',
    schema: z.enum(['debug', 'info', 'warn', 'error'], 'debug, info, warn or error'),
    default: 'info',
  },
} as const satisfies Record<string, SettingDefinition>;
