class Code a where
  code :: a -> Int

instance Code Int where code n = n
instance Code Bool where code _ = 100

mixed x = let add y = code x + code y in (add 1, add True)

signed :: Code a => a -> Int
signed x = both x + both True
  where
    both :: Code b => b -> Int
    both y = code x + code y

-- >>> mixed
-- :: Code a => a -> (Int, Int)
-- >>> mixed 7
-- (8,107) :: (Int, Int)
-- >>> signed 1
-- 103 :: Int
