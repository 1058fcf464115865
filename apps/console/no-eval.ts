import { z } from 'zod';

// zod would try to compile its parsers, which the Content-Security-Policy reports as a violation.
z.config({ jitless: true });
