class Weight a where
  weight :: a -> Int

instance Weight Int where weight n = n
instance Weight Bool where weight b = if b then 1 else 0

evens [] = 0
evens (x : xs) = weight x + odds xs

odds [] = 0
odds (_ : xs) = evens xs

-- >>> odds
-- :: Weight a => [a] -> Int
-- >>> (evens [1, 20, 300], odds [False, True])
-- (301,1) :: (Int, Int)
