/**
 * The ranges of IANA's special-purpose registries that are not globally reachable, with multicast and the reserved
 * rest. Of IPv6 only global unicast passes at all, which also rules out every range that embeds an IPv4 address but 6to4.
 * @see https://www.iana.org/assignments/iana-ipv4-special-registry/
 * @see https://www.iana.org/assignments/iana-ipv6-special-registry/
 */
const SPECIAL_IPV4 = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.88.99.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
];
const SPECIAL_IPV6 = ['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20'];
const GLOBAL_UNICAST = '2000::/3';

/** Returns the first 32 bits of an address, which are all that the ranges look at. It is `NaN` if there are none. */
function leadingBits(address: string): number {
  if (address.includes(':')) {
    const [first = '', second = ''] = address.split(':');
    return parseInt(first, 16) * 0x10000 + parseInt(second || '0', 16);
  }
  return /^(\d{1,3}\.){3}\d{1,3}$/.test(address)
    ? address.split('.').reduce((bits, part) => bits * 256 + Number(part), 0)
    : NaN;
}

function isIn(bits: number, range: string): boolean {
  const [base = '', length] = range.split('/');
  const size = 2 ** (32 - Number(length));
  return Math.floor(bits / size) === Math.floor(leadingBits(base) / size);
}

/** Whether an IP address, as a resolver or `URL` writes it, is one of the public internet. */
export function isPublicAddress(address: string): boolean {
  const bits = leadingBits(address);
  if (address.includes(':'))
    return isIn(bits, GLOBAL_UNICAST) && !SPECIAL_IPV6.some((range) => isIn(bits, range));
  return !Number.isNaN(bits) && !SPECIAL_IPV4.some((range) => isIn(bits, range));
}

/** Returns a URL's IP address, if it has one in place of a name. `URL` has normalised octal, hex and short spellings. */
export function literalAddressOf({ hostname }: URL): string | undefined {
  if (hostname.startsWith('[')) return hostname.slice(1, -1);
  return /^[\d.]+$/.test(hostname) ? hostname : undefined;
}
