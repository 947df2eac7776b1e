data Zero
data Next n
data Proxy n = Proxy

class Natural n where
  value :: Proxy n -> Int

instance Natural Zero where
  value _ = 0

instance Natural n => Natural (Next n) where
  value proxy = 1 + value (previous proxy)

previous :: Proxy (Next n) -> Proxy n
previous _ = Proxy

-- >>> value (Proxy :: Proxy (Next (Next Zero)))
-- 2 :: Int
-- >>> value . previous
-- :: Natural a => Proxy (Next a) -> Int
-- >>> value (Proxy :: Proxy (Next Bool))
-- rejected
