class Step a where
  next :: a -> a

instance Step Int where next = (+ 1)
instance Step a => Step (Maybe a) where next = maybe Nothing (Just . next)

from x = x : from (next x)

take 0 _ = []
take n (x : xs) = x : take (n - 1) xs

fibs = 0 : 1 : map (\(a, b) -> a + b) (zip fibs (tail fibs))

-- >>> from
-- :: Step a => a -> [a]
-- >>> take 3 (from (Just (-1)))
-- [Just (-1),Just 0,Just 1] :: [Maybe Int]
-- >>> take 10 (map next fibs)
-- [1,2,2,3,4,6,9,14,22,35] :: [Int]
-- >>> fst (next 1, next (div 1 0))
-- 2 :: Int
