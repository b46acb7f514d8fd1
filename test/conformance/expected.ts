const NO_SAMPLING = 'It needs a question for sampling, which is deprecated and left out.';
const NO_LOGGING = 'It needs logging, which is deprecated and left out.';

/** The scenarios that do not pass, and why. An entry fails the run once its scenario passes or is gone. */
export const EXPECTED_FAILURES: Record<string, Record<string, string>> = {
  server: {
    'input-required-result-basic-sampling': NO_SAMPLING,
    'input-required-result-capability-check': NO_SAMPLING,
    'input-required-result-basic-list-roots':
      'It needs a question for roots, which are deprecated and left out.',
    'input-required-result-multiple-input-requests': 'It needs questions for both sampling and roots.',
    'tasks-status-notifications': 'The suite skips it for every server.',
  },
  client: {},
  'bridge-server': {
    'logging-set-level': NO_LOGGING,
    'tools-call-with-logging': NO_LOGGING,
    'tools-call-sampling': NO_SAMPLING,
    'server-sse-polling': 'The bridge keeps its streams open, and does not replay their events.',
  },
  'bridge-client': {},
  'skills-server': {},
  'skills-client': {},
};

/** Where the client has to refuse, the last line that it must print. Everywhere else that is `completed`. */
export const EXPECTED_ENDINGS: Record<string, string> = {
  'auth/resource-mismatch': 'refused: resource-mismatch',
  'auth/iss-supported-missing': 'refused: issuer-mismatch',
  'auth/iss-wrong-issuer': 'refused: issuer-mismatch',
  'auth/iss-unexpected': 'refused: issuer-mismatch',
  'auth/iss-normalized': 'refused: issuer-mismatch',
  'auth/metadata-issuer-mismatch': 'refused: issuer-mismatch',
  'auth/scope-retry-limit': 'failed: forbidden',
  'sep-2640-client-verify-digest': 'refused: digest',
  'sep-2640-client-verify-size': 'refused: size',
  'sep-2640-client-verify-frontmatter': 'refused: frontmatter',
};
